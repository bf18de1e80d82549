"""OAuth, by the MCP SDK. That takes a second to import, so import these modules only when they are needed."""
