"""What is wanted: schedule files, cadences, identities, workflow definitions and settings."""
