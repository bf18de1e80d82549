"""Recipes: jobs that are ready to use, each a manifest with a few questions."""
