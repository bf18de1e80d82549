"""Trying the migrations on rows that a test stores in the tables of release 0.1."""

import contextlib
import json
import os
import subprocess
import sys

from tests.harness.services import scratch_database
from tests.settings import OUTER_ENVIRONMENT


def in_own_database(function):
    """Call it in a process of its own, on an empty database, and return its answer as JSON has it."""
    server = os.environ.get("DATABASE_URL")
    program = f"import django, json; django.setup(); import {function.__module__} as test"
    line = [sys.executable, "-c", f"{program}; print(json.dumps(test.{function.__name__}()))"]
    with scratch_database(server) if server else contextlib.nullcontext("") as database:
        variables = {"DJANGO_SETTINGS_MODULE": "tests.settings", "DATABASE_URL": database}
        return json.loads(subprocess.check_output(line, env=OUTER_ENVIRONMENT | variables))


def migrate_from_first(store):
    from django.db import connection
    from django.db.migrations.executor import MigrationExecutor

    first, executor = [("jobs", "0001_initial"), ("agents", "0001_initial")], MigrationExecutor(connection)
    executor.migrate(first)
    store(executor.loader.project_state(first).apps)
    executor = MigrationExecutor(connection)
    executor.migrate(executor.loader.graph.leaf_nodes())
