"""What a tool is, which tools a run has, and what comes of a call. The tools are in `builtins`."""
