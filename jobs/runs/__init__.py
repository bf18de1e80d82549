"""The life of a run: how it starts, what it stores, how its status changes and what it leaves behind."""
