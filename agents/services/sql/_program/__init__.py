"""The program that makes one call to a database. It imports nothing of Django.

In a process of its own, a driver sees none of the host's PG* variables, no result can exhaust the worker's
memory, and a long export does not hold up the worker's other runs.
"""
