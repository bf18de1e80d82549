"""Agents and tasks as a YAML file, for `nightcrew apply`, `nightcrew export` and recipes."""
