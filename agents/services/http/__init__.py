"""An HTTP API as a service."""
