"""The `sql` job: a query that only reads, written or mended. It is tried if a database is named."""

import asyncio
from functools import partial
from typing import Literal

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from pydantic import Field

from agents.builtins.writing.drafts import Cli, Order, Review, Wish, Written, bare_code, require_right, write
from agents.catalog import ToolError, TryLater
from agents.models import Agent
from agents.prompts import render
from agents.runtime.subagents import run_subagent
from agents.services.sql import client
from agents.services.sql.address import NAMES, address_of
from agents.tools.mcp import tools_of_servers
from agents.tools.results import quoted
from agents.tools.rights import Rights
from agents.tools.services import tools_of_services
from jobs import extras
from jobs.models import McpServer, Service
from jobs.outcomes import Failed
from jobs.registry import job
from jobs.runs import exposure
from jobs.schemas import Schema, Text
from jobs.worker.attempt import Attempt
from jobs.worker.database import query

DIALECTS = NAMES | {"snowflake": "Snowflake", "bigquery": "BigQuery"}
TRIAL_SECONDS = 10


class SqlInput(Schema):
    wish: Wish
    dialect: Literal["postgresql", "mysql", "snowflake", "bigquery", "sqlite"] | None = Field(
        default=None, description="A SQL service has its own."
    )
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
    if input.service and not Service.objects.filter(name=input.service, kind__in=("http", "sql")).exists():
        raise ValidationError({"input": "service: Name a SQL database or an HTTP API."})
    if not (input.dialect or _database(principal, input)):
        raise ValidationError({"input": "dialect: Give it, or name a SQL service."})


def _database(principal: User, input: SqlInput) -> Service | None:
    return (
        Service.objects.named_for(principal)
        .usable_by(principal)
        .filter(name=input.service, kind="sql")
        .first()
    )


@job("sql", resumable=True, spends=True, timeout=3600, exposes=False, check=check_input)
async def write_sql(attempt: Attempt, input: SqlInput) -> Written:
    extras.require("sql")
    database = await query(_database, attempt.run.principal, input)
    if not (dialect := address_of(database.base_url).dialect if database else input.dialect):
        raise Failed("not_configured", f"There is no longer a SQL service named {input.service}.")
    if database:
        await _require_answering(attempt, database)
    if input.service or input.server:
        found = await _find_tables(attempt, input, dialect)
        input = input.model_copy(update={"tables": "\n\n".join(filter(None, [input.tables, found]))})
    instructions = render("write_sql", dialect=DIALECTS[dialect])
    parts = [("tables", input.tables), ("draft", input.draft), ("error", input.error)]
    request = render("wish", wish=input.wish.strip(), parts=parts)
    check = partial(review, input.model_copy(update={"dialect": dialect}))
    trial = partial(_try, attempt, database) if database else None
    return await write(attempt, Order(instructions, request, check, input.cli, trial))


async def _require_answering(attempt: Attempt, database: Service) -> None:
    """Fail before a model is paid to mend what is not the query's fault."""
    try:
        await asyncio.wait_for(client.read(database, attempt.run.principal, "SELECT 1", 1), database.timeout)
    except TimeoutError:
        raise Failed("unavailable", f"The database {database} did not answer.") from None
    except ToolError as error:
        raise Failed("unavailable" if isinstance(error, TryLater) else "not_configured", str(error)) from None


async def _try(attempt: Attempt, database: Service, sql: str) -> list[str]:
    """The writer is shown no rows. A query that is only slow has passed: the database has accepted it."""
    try:
        await asyncio.wait_for(client.read(database, attempt.run.principal, sql, most=1), TRIAL_SECONDS)
    except TimeoutError:
        pass
    except TryLater as trouble:
        raise Failed("unavailable", trouble.reason) from None
    except ToolError as error:
        if not database.trusted:  # an error may quote a row
            await attempt.write(exposure.expose, exposure.new_mark(f"the service {database}"), attempt.run.pk)
        return [f"The database refused it. {error if database.trusted else quoted(str(error))}"]
    return []


async def _find_tables(attempt: Attempt, input: SqlInput, dialect: str) -> str:
    """Have a sub-agent describe them. It gets only the tools that read."""
    looking = ["http__{}__get", "sql__{}__tables", "sql__{}__query"] if input.service else []
    listed = [*(each.format(input.service) for each in looking), input.server and f"{input.server}/*"]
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
    instructions = render("find_tables", dialect=DIALECTS[dialect])
    return (await run_subagent(attempt, input.wish.strip(), instructions, tools))[-1].text


def review(input: SqlInput, reply: str) -> Review:
    from agents.builtins.writing._sql_checks import (  # sqlglot is slow to import
        InvalidSql,
        parse_reading,
        tables_of,
    )

    text = bare_code(reply)
    try:
        statement = parse_reading(text, input.dialect or "")
    except InvalidSql as invalid:
        return Review(text, [str(invalid)])
    unknown = [name for name in tables_of(statement) if name.lower() not in (input.tables or "").lower()]
    return Review(text, [], [f"No table {name} was described." for name in unknown])
