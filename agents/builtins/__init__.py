"""The built-in tools, sub-agents and jobs. Every module here is imported at start."""
