"""The decisions. Pure functions that are given the time."""
