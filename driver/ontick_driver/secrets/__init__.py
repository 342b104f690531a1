"""Secret values: where they are kept, and keeping them out of logs."""
