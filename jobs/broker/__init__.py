"""Sending queued runs to workers through Celery, within each user's share."""
