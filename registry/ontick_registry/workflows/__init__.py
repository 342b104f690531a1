"""Workflow definitions, each compiled to one graph of steps."""
