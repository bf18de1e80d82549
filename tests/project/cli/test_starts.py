"""What makes a start quick, checked without a clock."""

import contextlib
import re
import sqlite3
import textwrap
from importlib.metadata import version

import psutil

from jobs.extras import EXTRAS
from tests.harness.model import say
from tests.harness.stack import Stack

MAKE_AS_DEV_DOES = "from project.cli.terminal.installation import migrate; migrate(None)"
MAKE_A_USER = "from django.contrib.auth.models import User; User.objects.create(username='ada')"
HEAVY = ["genai_prices", "jsonschema", "markdown_it", "mcp", "opentelemetry", "PIL", "redis", "requests"]


def clauses(sql):
    """A table's columns and constraints, in any order."""
    parts, depth = [""], 0
    for letter in sql[sql.index("(") + 1 : -1]:
        depth += (letter == "(") - (letter == ")")
        if letter == "," and not depth:
            parts.append("")
        else:
            parts[-1] += letter
    return sorted(part.strip() for part in parts)


def contents(stack):
    with contextlib.closing(sqlite3.connect(stack.sqlite_file)) as database:
        found = {}
        for kind, name, sql in database.execute("SELECT type, name, sql FROM sqlite_master WHERE sql > ''"):
            if kind != "table":
                found[name] = sql
            elif name != "sqlite_sequence":
                found[name] = clauses(sql), database.execute(f'SELECT count(*) FROM "{name}"').fetchone()
        return found | {"applied": sorted(database.execute("SELECT app, name FROM django_migrations"))}


def test_a_new_database_has_what_the_migrations_would_give_it():
    """Django writes an index on a key of JSON in the order of a set, hence the seed."""
    with Stack(PYTHONHASHSEED=0) as made, Stack(PYTHONHASHSEED=0) as migrated:
        made.command("shell", "--no-imports", "-c", MAKE_AS_DEV_DOES)
        migrated.command("migrate")
        assert contents(made) == contents(migrated)


def test_dev_forks_with_no_thread_or_database_and_each_child_loads_the_plugins():
    with Stack(NIGHTCREW_PLUGINS="threaded", NIGHTCREW_PUBLIC_URL=None) as stack:
        plugin = """
            import os, threading
            from jobs.conf import conf
            threading.Thread(target=threading.Event().wait, daemon=True).start()
            os.write(1, f"Loaded in {os.getpid()} for {conf.public_url}\\n".encode())
        """
        (stack.folder / "threaded.py").write_text(textwrap.dedent(plugin))
        stack.variables["PYTHONPATH"] += f":{stack.folder}"
        stack.start_dev()
        assert stack.api.ended(stack.api.ask(stack.model.script(say("Done."))))["status"] == "succeeded"
        dev = psutil.Process(stack.dev.pid)
        assert dev.num_threads() == 1
        assert not [each for each in dev.open_files() if "sqlite" in each.path]
        assert not dev.net_connections("tcp") + dev.net_connections("unix")  # an event loop has a pair
        loaded = re.findall(rf"Loaded in (\d+) for {stack.url}\n", stack.output())
        assert {each.pid for each in dev.children()} <= set(map(int, loaded)) - {dev.pid}


def test_dev_ends_with_the_reason_if_it_cannot_set_up():
    with Stack(NIGHTCREW_PLUGINS="absent") as stack:
        done = stack.command("dev", "--port", stack.port, check=False)
        assert done.returncode == 1
        assert "NIGHTCREW_PLUGINS: cannot import absent" in done.stderr
        assert "Traceback" not in done.stderr


def test_the_version_is_nightcrews_and_needs_no_set_up():
    with Stack(NIGHTCREW_PLUGINS="absent") as stack:
        assert stack.command("--version").stdout.strip() == version("nightcrew")


def test_a_command_imports_no_heavy_library_that_it_does_not_use():
    with Stack(NIGHTCREW_PLUGINS=None) as stack:
        stack.command("shell", "--no-imports", "-c", f"{MAKE_AS_DEV_DOES}; {MAKE_A_USER}")
        lines = stack.command("tasks", PYTHONVERBOSE="1").stderr
    imported = set(re.findall(r"^import '(\w+)", lines, re.MULTILINE))
    assert "rest_framework" in imported
    assert not imported & {*HEAVY, *(name for names in EXTRAS.values() for name in names)}
