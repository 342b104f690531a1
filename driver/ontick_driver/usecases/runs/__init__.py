"""Starting, reading and cancelling runs."""
