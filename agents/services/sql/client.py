"""Calling a database for a user. Each call starts `_program`, which connects anew."""

import asyncio
import json
import os
import ssl
from asyncio.subprocess import DEVNULL, PIPE, Process
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any, BinaryIO

from django.contrib.auth.models import User

from agents.catalog import NoEffect, OutcomeUnknown, ToolError, TryLater
from agents.isolation.readers import main_of
from agents.services.sql.address import address_of
from agents.tools.services import MAY_HAVE_ACTED
from jobs import extras
from jobs.conf import conf
from jobs.files.workspace import MAX_FILE_BYTES
from jobs.models import Service
from jobs.models.users import fresh_user
from jobs.network import is_loopback
from jobs.rights import HOST_PERMISSION
from jobs.text.storable import storable
from jobs.worker.capacity import places
from jobs.worker.database import query

AT_ONCE = 16  # calls in one worker
MAX_ANSWER_BYTES = 50_000_000
LONGEST_VALUE = 10_000  # characters
GRACE = 5  # seconds in which to cancel at the server


@dataclass(frozen=True)
class Result:
    """Its values are None, booleans, numbers and text. An exact decimal or a date is text."""

    columns: list[str]
    rows: list[list[Any]]
    has_more: bool
    status: str = ""  # what was saved or changed


async def read(service: Service, user: User, sql: str, most: int, longest: int = LONGEST_VALUE) -> Result:
    """Run a query that only reads, and return its first `most` rows. Raise a ToolError that says why not.

    Cancelling this cancels the query. Values are cut after `longest` characters.
    """
    return Result(**await ask(service, user, "read", {"sql": sql, "most": most, "longest": longest}))


async def save(service: Service, user: User, sql: str, most: int, format: str, into: BinaryIO) -> Result:
    """As `read`, and write all the rows into the file."""
    limits = {"most": most, "longest": LONGEST_VALUE, "most_bytes": min(MAX_FILE_BYTES, conf.workspace_bytes)}
    arguments = {"sql": sql, "format": format, "into": into.fileno(), **limits}
    return Result(**await ask(service, user, "save", arguments, files=[into.fileno()]))


async def change(
    service: Service, user: User, sql: str, most: int, before_sending: Callable[[], Awaitable[None]]
) -> Result:
    arguments = {"sql": sql, "most": most, "longest": LONGEST_VALUE}
    return Result(**await ask(service, user, "change", arguments, before_sending=before_sending))


async def ask(
    service: Service,
    user: User,
    verb: str,
    arguments: dict[str, Any],
    files: Sequence[int] = (),
    before_sending: Callable[[], Awaitable[None]] | None = None,
) -> dict[str, Any]:
    if problem := extras.missing("sql"):
        raise NoEffect(problem)
    if storable(sql := arguments.get("sql", "")) != sql:  # PostgreSQL would run only what comes before a NUL
        raise NoEffect("The SQL has a NUL, or a broken character.")
    request = {"login": await query(_login, service, user), "verb": verb, "arguments": arguments}
    async with places("database calls", AT_ONCE):
        process = await asyncio.create_subprocess_exec(
            *main_of("agents.services.sql._program.main"),
            stdin=PIPE,
            stdout=PIPE,
            stderr=DEVNULL,
            env=_variables(),
            pass_fds=files,
            limit=MAX_ANSWER_BYTES,
            start_new_session=True,
        )
        try:
            answer = await _exchange(process, request)
            if (was_sent := "ready" in answer) and before_sending:
                await before_sending()
                answer = await _exchange(process, "go")
        finally:
            await asyncio.shield(_end(process))
    if "failure" in answer:
        raise _error(service, answer["failure"], answer["reason"], was_sent, is_change=bool(before_sending))
    return answer


def _login(service: Service, user: User) -> dict[str, Any]:
    address, options = address_of(service.base_url), service.options
    usual = "off" if is_loopback(address.host) and not options.ca_certificate else "verify-full"
    return asdict(address) | {
        "password": service.secrets.get("password", ""),
        "tls": usual if options.tls == "auto" else options.tls,
        "ca_certificate": options.ca_certificate,
        "seconds": service.timeout + GRACE,
        "may_use_host": fresh_user(user.pk).has_perm(HOST_PERMISSION),
    }


def _variables() -> dict[str, str]:
    """The OpenSSL that comes with psycopg does not know where this system keeps its authorities."""
    paths = ssl.get_default_verify_paths()
    given = {"SSL_CERT_FILE": paths.cafile, "SSL_CERT_DIR": paths.capath, "TMPDIR": os.environ.get("TMPDIR")}
    return {"LANG": "C.UTF-8", "HOME": os.devnull} | {name: value for name, value in given.items() if value}


async def _exchange(process: Process, message: object) -> dict[str, Any]:
    assert process.stdin
    assert process.stdout
    process.stdin.write(f"{json.dumps(message)}\n".encode())
    try:
        line = await process.stdout.readline()
    except ValueError:
        return {"failure": "Failure", "reason": f"The rows take more than {MAX_ANSWER_BYTES // 10**6} MB."}
    if not line.endswith(b"\n"):
        return {"failure": "Lost", "reason": "The database's client ended without an answer."}
    return dict(json.loads(line))


async def _end(process: Process) -> None:
    assert process.stdin
    process.stdin.close()
    with suppress(TimeoutError):
        await asyncio.wait_for(process.communicate(), GRACE)
    with suppress(ProcessLookupError):
        process.kill()
    await process.wait()


def _error(service: Service, failure: str, reason: str, was_sent: bool, is_change: bool) -> ToolError:
    if failure == "Unreachable" or (failure == "Lost" and is_change and not was_sent):
        return TryLater(f"The database {service} is not available.\n{reason}")
    if failure == "Lost" and was_sent:
        return OutcomeUnknown(f"{reason}\n{MAY_HAVE_ACTED}")
    return ToolError(reason) if failure == "Failure" and was_sent else NoEffect(reason)
