"""Django's PostgreSQL backend, adjusted to recover quickly when the server restarts."""
