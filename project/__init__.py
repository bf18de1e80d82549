"""The Django project: settings, and the API, the console and the command over `jobs` and `agents`."""
