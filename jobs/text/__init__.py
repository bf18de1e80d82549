"""Working with text: encodings, excerpts, masks for secrets, and web addresses."""
