"""Reading a Slack message: its text, its tables, its files and the messages that it shares."""

import re
from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from typing import Any

from project.channels.messengers.base import Attachment, Place, Quote, Said

Json = dict[str, Any]
Download = Callable[[Json], Awaitable[bytes]]

BY_PEOPLE = (None, "file_share", "thread_broadcast")  # the subtypes of a message
REFERENCE = re.compile(r"<([^<>|]*)(?:\|([^<>]*))?>")
OF_A_PREVIEW = {"from_url", "original_url", "is_app_unfurl", "is_share"}  # an attachment that nobody pasted
# The field that names each inline element with no text, and the sign that goes before it.
NAMED_BY = {"url": "", "user_id": "@", "usergroup_id": "@", "range": "@", "channel_id": "#", "value": ""}


def is_for_the_bot(event: Json) -> bool:
    is_by_person = event.get("user") and not event.get("bot_id") and event.get("subtype") in BY_PEOPLE
    return bool(is_by_person and (_is_private(event) or event["type"] == "app_mention"))


def _is_private(event: Json) -> bool:
    return bool(event["type"] == "message" and event.get("channel_type") == "im")


def said_in(event: Json, me: str, download: Download) -> Said:
    user, is_private, thread = event["user"], _is_private(event), event.get("thread_ts")
    starter = event.get("parent_user_id") or event.get("root", {}).get("user")
    own, *quotes = quotes_in(event, me, download, is_foreign=False)
    return Said(
        f"{event['channel']}:{event['ts']}",
        user,
        user,
        Place(event["channel"], thread or ("" if is_private else event["ts"])),
        is_private,
        own.text,
        own.attachments,
        quotes,
        in_side_thread=bool(is_private and thread and starter != user),
    )


def quotes_in(message: Json, me: str, download: Download, is_foreign: bool) -> Iterator[Quote]:
    """First what the message's author wrote and uploaded, and then what it brings in from others."""
    files, attachments = message.get("files", []), message.get("attachments", [])
    own = [each for each in files if each.get("user") == message.get("user") and not each.get("is_external")]
    text = re.sub(rf"<@{me}(?:\|[^>]*)?>", "", message.get("text", ""))
    pasted = [each for each in attachments if not OF_A_PREVIEW & each.keys()]
    yield Quote(_with_tables(text, [message, *pasted]), [_file(each, download) for each in own], is_foreign)
    others = [each for each in files if each not in own]
    for shared in (each for each in attachments if each.get("is_share")):
        holders = [shared, *(each.get("message", {}) for each in shared.get("message_blocks", []))]
        yield Quote(_with_tables(shared.get("text", ""), holders), (), is_foreign=True)
        others += shared.get("files", [])
    for file in others:
        if file.get("is_external"):  # such as one in Google Drive, of which Slack has only the address
            address = file.get("external_url") or file.get("url_private", "")
            yield Quote(f"A link to the file {file.get('name', '')}: {address}", (), is_foreign=True)
        else:
            yield Quote("", [_file(file, download)], is_foreign=True)


def _file(file: Json, download: Download) -> Attachment:
    is_voice, seconds = file.get("subtype") == "slack_audio", file.get("duration_ms", 0) / 1000
    return Attachment(file.get("name") or "file", partial(download, file), is_voice, seconds)


def _with_tables(text: str, holders: list[Json]) -> str:
    """A table is not in a message's text, but only among its blocks or those of an attachment."""
    blocks = (block for each in holders for block in each.get("blocks") or [])
    tables = [_table(each["rows"]) for each in blocks if each.get("rows")]
    return "\n\n".join(filter(None, [plain(text), *tables]))


def _table(rows: list[list[Json | None]]) -> str:
    cells = [[" ".join(_words_in(cell or {}).split()).replace("|", r"\|") for cell in row] for row in rows]
    return "\n".join(f"| {' | '.join(row)} |" for row in [cells[0], ["---"] * len(cells[0]), *cells[1:]])


def _words_in(element: Json) -> str:
    if "elements" in element:
        between = " " if element.get("type") in ("rich_text", "rich_text_list") else ""
        return between.join(map(_words_in, element["elements"]))
    if text := element.get("text"):
        return str(text) if element.get("url", text) == text else f"{text} ({element['url']})"
    if element.get("type") == "emoji":
        return f":{element['name']}:"
    named = (f"{sign}{element[field]}" for field, sign in NAMED_BY.items() if field in element)
    return str(element.get("fallback") or next(named, ""))


def plain(text: str) -> str:
    """Undo Slack's markup of links, and its three escapes."""

    def written_out(found: re.Match[str]) -> str:
        target, label = found[1], found[2]
        if not label or target.endswith(label):
            return label if label and not target.startswith("https:") else target  # as it was typed
        return f"{label} ({target})"

    return (
        REFERENCE.sub(written_out, text)
        .replace("&lt;", "<")
        .replace("&gt;", ">")
        .replace("&amp;", "&")
        .strip()
    )
