import asyncio
import errno
import sqlite3
from contextlib import closing

import pytest
from django.db import InternalError, OperationalError, ProgrammingError, connection

from jobs.db.outages import is_disk_full, is_outage
from jobs.worker.database import query


def failure(database, sql):
    """As Django raises it."""
    with pytest.raises(sqlite3.OperationalError) as caught:
        database.execute(sql)
    error = OperationalError(*caught.value.args)
    error.__cause__ = caught.value
    return error


@pytest.fixture
def database(tmp_path):
    with closing(sqlite3.connect(tmp_path / "db", isolation_level=None)) as database:
        database.execute("CREATE TABLE t (x)")
        yield database


def test_a_missing_table_is_not_waited_for(database_thread):
    reading = query(lambda: connection.cursor().execute("SELECT * FROM no_such_table"))
    with pytest.raises((OperationalError, ProgrammingError), match="no_such_table"):
        asyncio.run(asyncio.wait_for(reading, 30))


def test_a_locked_sqlite_is_an_outage(database, tmp_path):
    database.execute("BEGIN IMMEDIATE")
    with closing(sqlite3.connect(tmp_path / "db", timeout=0)) as other:
        error = failure(other, "BEGIN IMMEDIATE")
    assert (is_outage(error), is_disk_full(error)) == (True, False)


def test_a_full_sqlite_is_an_outage_and_a_full_disk(database):
    database.execute("PRAGMA max_page_count = 3")
    error = failure(database, "INSERT INTO t VALUES (zeroblob(100000))")
    assert (is_outage(error), is_disk_full(error)) == (True, True)


@pytest.mark.postgresql
def test_a_full_postgresql_is_an_outage_and_a_full_disk(db):
    with pytest.raises(OperationalError) as caught:
        connection.cursor().execute("DO $$ BEGIN RAISE disk_full; END $$")
    assert (is_outage(caught.value), is_disk_full(caught.value)) == (True, True)


@pytest.mark.postgresql
def test_a_second_answer_to_a_commit_is_an_outage_and_a_mistake_in_a_transaction_is_not(db):
    connection.ensure_connection()
    driver = connection.connection
    with pytest.raises(InternalError) as twice, connection.wrap_database_errors:
        driver.wait(driver._exec_command(b"SELECT 1; SELECT 2"))
    with pytest.raises(InternalError) as misplaced:
        connection.cursor().execute("VACUUM")
    assert (is_outage(twice.value), is_outage(misplaced.value)) == (True, False)


def test_a_file_finds_the_disk_full_for_lack_of_space_or_quota():
    numbers = (errno.ENOSPC, errno.EDQUOT, errno.EACCES)
    assert [is_disk_full(OSError(number, "")) for number in numbers] == [True, True, False]
