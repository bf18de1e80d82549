"""The tools that search and read the web."""
