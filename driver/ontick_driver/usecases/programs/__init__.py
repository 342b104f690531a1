"""What REST and MCP callers and monitors may ask for."""
