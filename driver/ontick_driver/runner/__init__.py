"""Running one attempt of one run."""
