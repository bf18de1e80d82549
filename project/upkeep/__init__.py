"""Looking after an installation's data: backing it up, restoring it, and releasing what a restore holds."""
