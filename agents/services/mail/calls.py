"""What a mailbox's tools share: ids, pinned messages, and errors that quote a server."""

import re
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from functools import partial
from typing import Annotated, Any

from pydantic import AfterValidator

from agents.catalog import NoEffect, ToolError
from agents.isolation.mail.messages import read_messages
from agents.isolation.mail.types import Message
from agents.isolation.readers import Unreadable
from agents.services.mail.kind import Mail
from agents.services.mail.mailbox import Gone, Mailbox, MessageId
from agents.tools.registry import Call
from agents.tools.services import said_by, verb
from jobs.models import Service

SNIPPET = 200  # characters
LINK = re.compile(r"\[([^\[\]]*)\]\([^\s()]*\)")

Id = Annotated[str, AfterValidator(lambda id: str(MessageId.parse(id)))]

mail_verb = partial(verb, Mail, private=True)


@contextmanager
def quoting(service: Service, call: Call) -> Iterator[None]:
    """Mark what follows an error's first line as the service's words."""
    try:
        yield
    except Unreadable as error:
        raise NoEffect(f"The message {error}.") from None
    except ToolError as error:
        own, _, words = str(error).partition("\n")
        error.args = (f"{own}\n{said_by(service, call, words[:4000])}" if words else own,)
        raise


@asynccontextmanager
async def mailbox_for(service: Service, call: Call) -> AsyncIterator[Mailbox]:
    with quoting(service, call):
        async with Mailbox.opened(service, call.principal) as mailbox:
            yield mailbox


def snippet_of(message: Message, length: int = SNIPPET) -> str:
    text = " ".join(LINK.sub(r"\1", message.text[:10_000]).split())
    return text if len(text) <= length else f"{text[:length]}…"


async def look_up(mailbox: Mailbox, call: Call, id: str) -> tuple[Message | None, dict[str, Any]]:
    """Return the start of a message, and the facts by which a pin shows it and finds it again.

    A rehearsal is told of messages that the real run has since moved. It gets none, and goes on.
    """
    try:
        entry = await mailbox.entry(MessageId.parse(id))
    except Gone:
        if call.attempt.run.rehearses:
            return None, {"from": "", "subject": "", "snippet": ""}
        raise
    (message,) = await read_messages([entry.start])
    shown = {
        "from": message.headers.get("From", ""),
        "subject": message.subject,
        "snippet": snippet_of(message),
    }
    return message, shown | {"message_id": message.message_id, "fingerprint": entry.fingerprint}


async def present_id(mailbox: Mailbox, call: Call, id: str, anywhere: bool) -> MessageId:
    facts = call.pin.facts
    return await mailbox.locate(MessageId.parse(id), facts["message_id"], facts["fingerprint"], anywhere)


def named(subject: str) -> str:
    """A message, in a preview's title."""
    return f"“{subject[:80]}{'…' * (len(subject) > 80)}”" if subject else "a mail with no subject"
