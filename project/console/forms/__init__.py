"""The console's base form, its controls, and the larger forms."""
