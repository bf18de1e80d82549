"""Handing a letter to an SMTP server: to all of its recipients or to none, and once."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, closing, suppress
from functools import partial
from typing import TYPE_CHECKING

from django.contrib.auth.models import User

from agents.catalog import NoEffect, OutcomeUnknown, TryLater
from agents.services.mail.letters import Letter
from agents.services.mail.servers import (
    LoginRefused,
    Server,
    connection_to,
    log_in,
    reaching,
    smtp_server,
)
from jobs.models import Service
from jobs.network import certificates

if TYPE_CHECKING:
    from aiosmtplib import SMTP, SMTPResponseException

MAY_HAVE_GONE = "The mail may have been sent, outcome unknown. Do not send it again without asking."


@asynccontextmanager
async def smtp_session(service: Service, user: User) -> AsyncIterator["SMTP"]:
    import aiosmtplib

    server, context = smtp_server(service), await asyncio.to_thread(certificates)
    async with connection_to(service, server) as connection:
        client = aiosmtplib.SMTP(
            hostname=server.host,
            sock=connection,
            use_tls=server.is_tls,
            start_tls=False,
            tls_context=context,
            local_hostname="[127.0.0.1]",  # the host's name would reach every recipient
            timeout=None,
        )
        with closing(client):
            async with reaching(service, server):
                await _greet(client, server, server.needs_starttls(connection))
                if client.supports_extension("auth"):
                    await log_in(
                        service, user, server, partial(_attempt, client, server, bool(service.oauth))
                    )
            yield client
            with suppress(aiosmtplib.SMTPException, OSError):
                async with asyncio.timeout(min(1, service.timeout / 20)):
                    await client.quit()


async def _greet(client: "SMTP", server: Server, needs_starttls: bool) -> None:
    from aiosmtplib import SMTPResponseException

    try:
        await client.connect()
        await client.ehlo()
        if needs_starttls:
            if not client.supports_extension("starttls"):
                raise server.lacks_starttls()
            await client.starttls()
            await client.ehlo()
    except SMTPResponseException as error:
        raise _refusal(f"{server} refused the connection, or does not speak SMTP.", error) from None


async def _attempt(client: "SMTP", server: Server, is_token: bool, secret: str) -> None:
    from aiosmtplib import SMTPException, SMTPResponseException

    try:
        await (client.auth_xoauth2 if is_token else client.login)(server.user, secret)
    except SMTPResponseException as error:
        raise LoginRefused(f"{error.code} {error.message}") from None
    except OSError:
        raise
    except SMTPException:
        raise NoEffect(f"{server} takes no password. It may need OAuth.") from None


async def deliver(
    service: Service,
    user: User,
    letter: Letter,
    content: bytes,
    before_sending: Callable[[], Awaitable[None]],
) -> None:
    from aiosmtplib import SMTPResponseException

    server = smtp_server(service)
    async with smtp_session(service, user) as client:
        async with reaching(service, server):
            await _address(client, server, letter, len(content))
        await before_sending()
        if not client.is_connected:
            raise TryLater(f"{server} hung up before the mail was sent.")
        try:
            await client.data(content)
        except SMTPResponseException as error:
            if error.code < 400:
                raise OutcomeUnknown(
                    f"{server} gave an answer that makes no sense. {MAY_HAVE_GONE}"
                ) from None
            raise _refusal(f"Nothing was sent. {server} refused the mail.", error) from None
        except OSError:
            raise OutcomeUnknown(f"{server} hung up. {MAY_HAVE_GONE}") from None


async def _address(client: "SMTP", server: Server, letter: Letter, size: int) -> None:
    """A letter that only some got could not be tried again, so one refusal stops it."""
    from aiosmtplib import SMTPResponseException

    if letter.needs_utf8 and not client.supports_extension("smtputf8"):
        raise NoEffect(f"Nothing was sent. {server} takes only addresses in ASCII.")
    options = ["SMTPUTF8"] * letter.needs_utf8 + [f"SIZE={size}"] * client.supports_extension("size")
    address = letter.sender
    try:
        await client.mail(address, options=options, encoding="utf-8")
        for address in letter.recipients:
            await client.rcpt(address, encoding="utf-8")
    except SMTPResponseException as error:
        raise _refusal(f"Nothing was sent, to anyone. {server} refused.\n{address}:", error) from None


def _refusal(problem: str, error: "SMTPResponseException") -> NoEffect:
    return (TryLater if 400 <= error.code < 500 else NoEffect)(f"{problem}\n{error.code} {error.message}")
