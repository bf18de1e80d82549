"""Database helpers: the lock that every write takes, PostgreSQL functions, and recognising outages."""
