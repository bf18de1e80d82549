"""The parts of a page that update while it is open."""
