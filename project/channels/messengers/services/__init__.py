"""One module or package for each chat service. Its `MESSENGER` is a subclass of `Messenger`."""
