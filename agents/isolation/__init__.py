"""Parsing and rendering untrusted content in separate processes, with limits and in the sandbox."""
