"""The `sql` job: a query that only reads, written or mended. Nightcrew never runs it."""

from functools import partial
from typing import Literal

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from pydantic import Field

from agents.builtins.writing.drafts import Cli, Order, Review, Wish, Written, bare_code, require_right, write
from agents.models import Agent
from agents.prompts import render
from agents.runtime.subagents import run_subagent
from agents.tools.mcp import tools_of_servers
from agents.tools.rights import Rights
from agents.tools.services import tools_of_services
from jobs import extras
from jobs.models import McpServer, Service
from jobs.outcomes import Failed
from jobs.registry import job
from jobs.schemas import Schema, Text
from jobs.worker.attempt import Attempt
from jobs.worker.database import query

DIALECTS = {"postgresql": "PostgreSQL", "snowflake": "Snowflake", "bigquery": "BigQuery", "sqlite": "SQLite"}


class SqlInput(Schema):
    wish: Wish
    dialect: Literal["postgresql", "snowflake", "bigquery", "sqlite"]
    tables: Text | None = Field(
        default=None, max_length=100_000, description="The tables and their columns, as DDL or in words."
    )
    service: str | None = Field(default=None, description="Or a service through which to look them up.")
    server: str | None = Field(default=None, description="Or an MCP server.")
    draft: str | None = Field(default=None, max_length=50_000, description="A query to mend or change.")
    error: str | None = Field(default=None, max_length=10_000, description="What the database said to it.")
    cli: Cli = None


def check_input(principal: User, input: SqlInput) -> None:
    require_right(principal, input.cli)
    if not (input.tables or input.service or input.server):
        raise ValidationError(
            {"input": "tables: Give the tables, or a service or a server to find them through."}
        )
    for model, name in (Service, input.service), (McpServer, input.server):
        if name and not model.objects.usable_by(principal).filter(name=name).exists():
            raise ValidationError({"input": f"You may use no {model._meta.verbose_name} named {name!r}."})


@job("sql", resumable=True, spends=True, timeout=3600, exposes=False, check=check_input)
async def write_sql(attempt: Attempt, input: SqlInput) -> Written:
    extras.require("sql")
    if input.service or input.server:
        found = await _find_tables(attempt, input)
        input = input.model_copy(update={"tables": "\n\n".join(filter(None, [input.tables, found]))})
    instructions = render("write_sql", dialect=DIALECTS[input.dialect])
    parts = [("tables", input.tables), ("draft", input.draft), ("error", input.error)]
    request = render("wish", wish=input.wish.strip(), parts=parts)
    return await write(attempt, Order(instructions, request, partial(review, input), input.cli))


async def _find_tables(attempt: Attempt, input: SqlInput) -> str:
    """Have a sub-agent describe them. It gets only the tools that read."""
    listed = [input.service and f"http__{input.service}__get", input.server and f"{input.server}/*"]
    rights = Rights(attempt.run.principal, [Agent(tools=list(filter(None, listed)))], attended=False)
    (of_service, _), (of_server, _, troubles) = (
        await query(tools_of_services, rights),
        await tools_of_servers(attempt, rights),
    )
    if not (tools := [each for each in [*of_service, *of_server] if each.effect == "read"]):
        problem = (
            " ".join(troubles.values()) or f"No tool of {input.server} is marked as one that only reads."
        )
        raise Failed("not_configured", f"The tables cannot be looked up. {problem}")
    instructions = render("find_tables", dialect=DIALECTS[input.dialect])
    return (await run_subagent(attempt, input.wish.strip(), instructions, tools))[-1].text


def review(input: SqlInput, reply: str) -> Review:
    from agents.builtins.writing._sql_checks import (  # sqlglot is slow to import
        InvalidSql,
        parse_reading,
        tables_of,
    )

    text = bare_code(reply)
    try:
        statement = parse_reading(text, input.dialect)
    except InvalidSql as invalid:
        return Review(text, [str(invalid)])
    unknown = [name for name in tables_of(statement) if name.lower() not in (input.tables or "").lower()]
    return Review(text, [], [f"No table {name} was described." for name in unknown])
