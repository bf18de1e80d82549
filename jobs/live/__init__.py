"""Updates for whoever is watching a run. They are never stored, and may be lost."""
