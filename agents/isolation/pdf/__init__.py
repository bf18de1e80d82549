"""A PDF's text, outline and pictures. `parser` is the program, and `document` calls it."""
