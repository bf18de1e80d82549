"""Drawing a data file. `drawing` is the program."""
