"""Cleaning, rendering and checking a drawing. `checker` is the program."""
