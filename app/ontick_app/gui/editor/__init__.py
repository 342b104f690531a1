"""The dialog that creates and edits a schedule."""
