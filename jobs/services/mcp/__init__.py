"""The client of registered MCP servers."""
