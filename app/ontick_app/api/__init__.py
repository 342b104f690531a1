"""REST and MCP: the use cases, for programs and agents."""
