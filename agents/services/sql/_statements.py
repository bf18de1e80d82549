"""What a statement says that it does, for the person who approves it. The database never relies on this."""

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from agents.catalog import ToolError

DEEDS: dict[type[exp.Expr], str] = {
    exp.Insert: "Add rows to",
    exp.Update: "Change rows of",
    exp.Delete: "Delete rows from",
    exp.Merge: "Merge rows into",
    exp.TruncateTable: "Empty",
    exp.Create: "Create",
    exp.Alter: "Alter",
    exp.Drop: "Drop",
}


def summary_of(sql: str, dialect: str) -> tuple[str, list[str]]:
    """Return a few words and any warnings. Raise a ToolError for what is plainly several statements."""
    try:
        parsed = sqlglot.parse(sql, read="postgres" if dialect == "postgresql" else dialect)
    except (SqlglotError, RecursionError):
        parsed = []
    statements = [each for each in parsed if each and not isinstance(each, exp.Semicolon)]
    if not statements:
        return "Run a statement", []
    first = statements[0]
    if len(statements) > 1 and not isinstance(first, exp.Create | exp.Command):  # a trigger has a body
        raise ToolError(f"Give one statement in each call. This is {len(statements)}.")
    warnings = [
        f"It has no WHERE, so it may {each.key} every row of {_target(each)}."
        for each in first.find_all(exp.Update, exp.Delete)
        if not each.args.get("where") and not each.find_ancestor(exp.Merge)
    ]
    if first.find(exp.Drop, exp.TruncateTable):
        warnings.append("What it removes cannot be brought back.")
    deed, target = DEEDS.get(type(first)), _target(first)
    return f"{deed} {target}" if deed and target else "Run a statement", warnings


def _target(statement: exp.Expr) -> str:
    table = (statement.this if isinstance(statement.this, exp.Expr) else statement).find(exp.Table)
    return ".".join(part.name for part in table.parts) if table else ""
