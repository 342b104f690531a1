"""What the nodes do. Each runs in a child process, so a timeout or cancel ends it like any other step."""
