"""The `sql` job: a query that only reads, written or mended. Nightcrew never runs it."""

import re
from functools import partial
from typing import Literal

import sqlglot
from django.contrib.auth.models import User
from pydantic import Field
from sqlglot import exp
from sqlglot.errors import ParseError, SqlglotError

from agents.builtins.writing.drafts import Cli, Order, Review, Wish, Written, bare_code, require_right, write
from agents.prompts import render
from jobs.registry import job
from jobs.schemas import Schema, Text
from jobs.worker.attempt import Attempt

DIALECTS = {"postgresql": "PostgreSQL", "snowflake": "Snowflake", "bigquery": "BigQuery", "sqlite": "SQLite"}

WRITING = (exp.DML, exp.DDL, exp.Drop, exp.Alter, exp.TruncateTable, exp.Command, exp.Into, exp.Lock)
# The databases' own functions that change something. What a user's function does cannot be seen.
ACTING = re.compile(
    r"nextval|setval|set_config|setseed|dblink\w*|query_to_xml\w*|load_extension|writefile|system\$\w+"
    r"|lo_(?!get$)\w+|lowrite|pg_(?:try_)?advisory\w+|pg_stat_reset\w*|pg_stat_statements_reset"
    r"|pg_(?:terminate|cancel|reload|rotate|switch|promote|create|drop|notify|sleep|backup|file|logical)\w*",
    re.IGNORECASE,
)


class Unfit(Exception):
    """The text is not one query that only reads. The message says why."""


class SqlInput(Schema):
    wish: Wish
    dialect: Literal["postgresql", "snowflake", "bigquery", "sqlite"]
    tables: Text = Field(max_length=100_000, description="The tables and their columns, as DDL or in words.")
    draft: str | None = Field(default=None, max_length=50_000, description="A query to mend or change.")
    error: str | None = Field(default=None, max_length=10_000, description="What the database said to it.")
    cli: Cli = None


def check_input(principal: User, input: SqlInput) -> None:
    require_right(principal, input.cli)


@job("sql", resumable=True, spends=True, timeout=3600, check=check_input)
async def write_sql(attempt: Attempt, input: SqlInput) -> Written:
    instructions = render("write_sql", dialect=DIALECTS[input.dialect])
    parts = [("tables", input.tables), ("draft", input.draft), ("error", input.error)]
    request = render("wish", wish=input.wish.strip(), parts=parts)
    return await write(attempt, Order(instructions, request, partial(review, input), input.cli))


def review(input: SqlInput, reply: str) -> Review:
    text = bare_code(reply)
    try:
        statement = parse_reading(text, input.dialect)
    except Unfit as unfit:
        return Review(text, [str(unfit)])
    unknown = [name for name in tables_of(statement) if name.lower() not in input.tables.lower()]
    return Review(text, [], [f"No table {name} was described." for name in unknown])


def parse_reading(text: str, dialect: str) -> exp.Query:
    statements = _parse(text, "postgres" if dialect == "postgresql" else dialect)
    if len(statements) != 1:
        raise Unfit(f"It must be one statement, and is {len(statements)}.")
    [statement] = statements
    if not isinstance(statement, exp.Query):
        raise Unfit("It must be a SELECT, and only read.")
    for node in statement.walk():
        if deed := _deed(node):
            raise Unfit(f"It must only read, and has {deed}.")
        if isinstance(node, exp.Select) and not node.expressions:
            raise Unfit("A SELECT in it selects nothing.")
    return statement


def _parse(text: str, dialect: str) -> list[exp.Expr]:
    try:
        parsed = sqlglot.parse(text, read=dialect)
    except ParseError as error:
        first = error.errors[0] if error.errors else {}
        place = f" at line {first['line']}, near {first['highlight']!r}" if first.get("line") else ""
        raise Unfit(f"It does not parse{place}: {first.get('description', error)}.") from None
    except (SqlglotError, RecursionError) as error:
        raise Unfit(f"It does not parse: {error}.") from None
    return [each for each in parsed if each and not isinstance(each, exp.Semicolon)]


def _deed(node: exp.Expr) -> str:
    if isinstance(node, WRITING):
        return "a locking clause" if isinstance(node, exp.Lock) else node.key.upper()
    is_sequence = isinstance(node, exp.Column) and node.table and node.name.lower() == "nextval"
    name = (
        node.sql_name() if isinstance(node, exp.Func) and not isinstance(node, exp.Anonymous) else node.name
    )
    return (
        f"a call of {name}" if (isinstance(node, exp.Func) or is_sequence) and ACTING.fullmatch(name) else ""
    )


def tables_of(statement: exp.Query) -> list[str]:
    own = {each.alias.lower() for each in statement.find_all(exp.CTE)}
    return sorted(
        {each.name for each in statement.find_all(exp.Table) if each.name.lower() not in {"", *own}}
    )
