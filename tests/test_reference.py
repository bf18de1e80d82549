"""The manual's reference tables are what the code gives."""

import dataclasses

import pytest

from agents.catalog import TOOLS
from tests.reference import MANUAL, MARKED_TABLE, TABLES, renewed


def test_no_table_is_stale():
    for page in MANUAL:
        assert page.read_text() == renewed(page.read_text()), f"Run `make docs`: {page.name} is stale."


def test_each_table_stands_on_one_page():
    assert sorted(name for page in MANUAL for _, name in MARKED_TABLE.findall(page.read_text())) == sorted(
        TABLES
    )


def test_a_change_in_the_code_changes_its_table_and_nothing_around_it(monkeypatch):
    before = renewed("Above.\n\n<!-- make docs: tools -->\n| old |\n\n| another table |\n")
    assert before.startswith("Above.\n\n")
    assert before.endswith("|\n\n| another table |\n")
    assert "| old |" not in before
    monkeypatch.setitem(TOOLS, "drop_task", dataclasses.replace(TOOLS["delete_task"], name="drop_task"))
    assert renewed(before) == before.replace("`delete_task(name)`", "`delete_task(name)`, `drop_task(name)`")


@pytest.mark.parametrize(
    ("variable", "default"),
    [("MAX_QUEUED", "10000"), ("MAX_COMMANDS", "8 per core"), ("WORKSPACE_MB", "1000"), ("SEARCH", "")],
)
def test_a_default_is_shown_in_its_variables_unit_on_any_machine(variable, default):
    assert {row[0]: row[2] for row in TABLES["settings"]()}[f"`NIGHTCREW_{variable}`"] == default
