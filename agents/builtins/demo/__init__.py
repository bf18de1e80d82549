"""The `demo` sub-agent and its tools."""
