"""Chromium with no network. `driver` is the program, and `session` talks to it."""
