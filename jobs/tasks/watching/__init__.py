"""Watching: looking at a task's source, and handing each new item to one successful run."""
