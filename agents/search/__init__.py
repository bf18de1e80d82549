"""Collections, and the search of files."""
