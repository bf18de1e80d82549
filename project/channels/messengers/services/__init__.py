"""One module for each chat service. Its `MESSENGER` is a subclass of `Messenger`."""
