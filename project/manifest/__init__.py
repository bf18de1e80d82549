"""Agents and tasks as a YAML file, for `nightcrew apply` and `nightcrew export`."""
