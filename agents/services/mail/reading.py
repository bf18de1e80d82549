"""The tools that search and read a mailbox."""

import json
from email.utils import getaddresses
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from django.utils import timezone
from pydantic import Field

from agents.catalog import ToolError
from agents.conversations.times import zone_for
from agents.isolation.mail.messages import read_messages
from agents.isolation.mail.types import Message
from agents.services.mail import query as queries
from agents.services.mail.calls import Id, mail_verb, mailbox_for, quoting, snippet_of
from agents.services.mail.mailbox import ANSWERED, FLAGGED, MAX_BYTES, SEEN, Entry, MessageId
from agents.tools.downloads import save_download
from agents.tools.registry import Call
from jobs.models import Service
from jobs.worker import database

LISTED_SNIPPET = 120  # characters
QUERY = "As in Gmail: is:unread newer_than:2d from:ann in:FOLDER"  # an error lists the rest


@mail_verb(effect="read", activity="Searching the mailbox {service}")
async def search(
    service: Service,
    call: Call,
    query: Annotated[str, Field(description=QUERY)] = "",
    limit: Annotated[int, Field(ge=1, le=50)] = 20,
    before_id: Id | None = None,
) -> str:
    """List mail in {service}, newest first: by default, the inbox."""
    zone = ZoneInfo(await database.query(zone_for, call.attempt.run))
    try:
        asked = queries.parse(query, timezone.now().astimezone(zone).date())
    except ValueError as error:
        raise ToolError(f"{error}.") from None
    below = MessageId.parse(before_id) if before_id else None
    async with mailbox_for(service, call) as mailbox:
        folder = below.folder if below else await mailbox.folder_named(asked.folder)
        found = await mailbox.search(folder, asked.criteria, limit, service.timeout / 3, below)
        entries = await mailbox.entries(found.ids)
        messages = await read_messages([each.start for each in entries])
    rows = [_row(*each, zone, service.options.address) for each in zip(entries, messages, strict=True)]
    result: dict[str, Any] = {"messages": rows}
    if found.total is not None:
        result["total"] = found.total
    if found.goes_on_from:
        result["more"] = f"Older mail may match too. Search again with before_id {found.goes_on_from}"
    return json.dumps(result, ensure_ascii=False, separators=(",", ":"))


def _row(entry: Entry, message: Message, zone: ZoneInfo, own_address: str) -> dict[str, Any]:
    row = {
        "id": str(entry.id),
        "date": entry.received_at and f"{entry.received_at.astimezone(zone):%a %Y-%m-%d %H:%M}",
        **{name.lower(): message.headers.get(name, "")[:150] for name in ("From", "To", "Subject")},
        "snippet": snippet_of(message, LISTED_SNIPPET),
        "unread": SEEN not in entry.flags,
        "flagged": FLAGGED in entry.flags,
        "answered": ANSWERED in entry.flags,
    }
    if [address.lower() for _, address in getaddresses([str(row["to"])])] == [own_address.lower()]:
        del row["to"]
    return {name: value for name, value in row.items() if value}


@mail_verb(effect="read", activity="Listing the folders of {service}")
async def folders(service: Service, call: Call) -> str:
    """List the folders of the mailbox {service}."""
    async with mailbox_for(service, call) as mailbox:
        found = await mailbox.folders()
    return "\n".join(f"{name} ({role})" if role else name for name, role in sorted(found.items()))


@mail_verb(effect="read", files="write", activity="Reading a mail in {service}")
async def read(
    service: Service,
    call: Call,
    id: Id,
    history: Annotated[bool, Field(description="Also what it quotes.")] = False,
) -> str:
    """Read a mail in {service}, and save its attachments in the workspace. It stays unread."""
    async with mailbox_for(service, call) as mailbox:
        entry = await mailbox.entry(MessageId.parse(id))
        content = await mailbox.content(entry)
    with quoting(service, call):
        (message,) = await read_messages([content], history)
    lines = [f"{name}: {value}" for name, value in message.headers.items()]
    if entry.size > MAX_BYTES:
        lines.append(
            f"It has over {MAX_BYTES // 10**6} MB, so only its start was read, and nothing was saved."
        )
        message.attachments = []
    lines += [await save_download(call, name, "", content) for name, content in message.attachments]
    if message.left_out:
        lines.append(f"{message.left_out:,} further attachments were not saved.")
    if message.has_history:
        lines.append("The earlier mails that it quotes are left out. To see them, read it with history.")
    # With no SAVED fact, so that a rehearsal is told this again: the real run may have moved the mail.
    return "\n".join([*lines, "", message.text or "(No text.)"])
