"""Remote workflows, through the system's git."""
