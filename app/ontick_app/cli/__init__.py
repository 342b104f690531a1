"""The `ontick` command."""
