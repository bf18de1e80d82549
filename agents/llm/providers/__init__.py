"""One module for each protocol, with `complete` and `list_models`, and what they share."""
