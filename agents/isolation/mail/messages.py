"""From the bytes of a mail to its headers, its text and its attachments."""

import asyncio
import base64
import json
from collections.abc import Sequence

from agents.isolation.mail.types import Message
from agents.isolation.readers import run_reader
from jobs.text.storable import storable

SECONDS = 20


async def read_messages(mails: Sequence[bytes], with_history: bool = False) -> list[Message]:
    """Parse them in one reader, or raise Unreadable. A mail may be cut off anywhere."""
    if not mails:
        return []
    arguments = ["history" if with_history else "", *(str(len(each)) for each in mails)]
    output = await run_reader(
        "agents.isolation.mail.parser", *arguments, given=b"".join(mails), seconds=SECONDS
    )
    return await asyncio.to_thread(_messages_in, output)


def is_mail(path: str) -> bool:
    return path.lower().endswith(".eml")


async def text_of_mail(content: bytes) -> str:
    """A saved mail, with all that it quotes, and the names of its attachments."""
    (message,) = await read_messages([content], with_history=True)
    lines = [f"{name}: {value}" for name, value in message.headers.items()]
    lines += [f"Attached, and not shown: {name} ({len(file):,} bytes)" for name, file in message.attachments]
    return "\n".join([*lines, "", message.text]).strip()


def _messages_in(output: bytes) -> list[Message]:
    messages = [Message(**storable(each)) for each in json.loads(output)]
    for each in messages:
        each.attachments = [(name, base64.b64decode(content)) for name, content in each.attachments]
    return messages
