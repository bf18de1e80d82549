"""The lock that every write takes, and telling an outage from a mistake."""
