"""Looking after a home: its health, settings, secrets, service, graphs and handlers."""
