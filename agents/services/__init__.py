"""The kinds of service. Each folder is one, and is found by being here."""
