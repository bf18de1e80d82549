"""The parts of the `map` job: reading its rows, starting its children, and writing its results."""
