"""What people touch. Front ends hold no rules: they call the use cases and show the result."""
