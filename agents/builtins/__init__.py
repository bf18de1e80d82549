"""The built-in tools, sub-agents and jobs. Every module is imported at start, unless named `_…`."""
