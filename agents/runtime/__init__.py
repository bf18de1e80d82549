"""The agent loop. Start with `loop`, which commits through `store`."""
