"""Choosing a language model, calling it, and billing the call."""
