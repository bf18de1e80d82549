"""The web console, built on Django's admin."""
