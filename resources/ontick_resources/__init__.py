"""Icons, JSON Schemas and example workflows."""
