"""Tools that let an agent call the REST API."""
