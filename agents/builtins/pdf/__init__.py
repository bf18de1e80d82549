"""The `pdf` sub-agent and its tools."""
