"""Migrating is slow, so on SQLite it is done once, and each database begins as a copy of that."""

import fcntl
import os
import sqlite3
from contextlib import closing

import pytest
from django.db import connection
from django.test import TransactionTestCase

from tests.harness.stack import Stack


@pytest.fixture(scope="session")
def migrated(tmp_path_factory):
    """The file. All of xdist's processes share it."""
    own = tmp_path_factory.getbasetemp()
    file = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "migrated.sqlite3"
    with file.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not file.exists():
            with Stack() as stack:
                stack.command("migrate")
                copy(stack.sqlite_file, file)
    return file


@pytest.fixture(scope="session")
def django_db_keepdb(django_db_keepdb, django_db_modify_db_settings, request):
    """Has pytest-django take a copy as its database, and go back to it where it would flush."""
    if connection.vendor != "sqlite":
        yield django_db_keepdb
        return
    source, own = request.getfixturevalue("migrated"), connection.settings_dict["TEST"]["NAME"]
    copy(source, own)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(TransactionTestCase, "_fixture_teardown", lambda _: copy(source, own))
        yield True


def copy(source, target):
    """Others may have either of them open."""
    with closing(sqlite3.connect(source)) as old, closing(sqlite3.connect(target)) as new:
        new.execute("PRAGMA synchronous=OFF")
        old.backup(new)
