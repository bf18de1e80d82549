"""A git repository as a service.

Git runs in two places. On the host it sees only the mirror and snapshots, and reaches the server through a
relay that holds the token. Whatever touches a checkout, which the model can alter, runs in the sandbox.
"""
