"""A download as readable text. `extractor` is the program."""
