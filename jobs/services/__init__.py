"""Clients of the outside systems that people register."""
