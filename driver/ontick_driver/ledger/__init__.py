"""Everything that is stored about what happened. All SQL lives here, and stays portable to PostgreSQL."""
