"""The built-in jobs that need no language model. Every module here is imported at start."""
