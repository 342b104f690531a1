"""Git: looking at upstream repositories, exporting a commit, and showing it for review."""
