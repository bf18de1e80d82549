"""A PostgreSQL, MySQL or SQLite database as a service."""
