"""OAuth for MCP servers and for services, by the MCP SDK.

The SDK takes a second to import, so import every module but `lapses` only when it is needed.
"""
