"""Confining a run to its access."""
