"""A reader's program. It takes a line of JSON and then a calendar, and writes JSON."""

import json
import re
import sys
import warnings
from dataclasses import asdict
from datetime import datetime

from agents.isolation.calendar.edits import new_event, rewritten
from agents.isolation.calendar.lines import Document
from agents.isolation.calendar.multistatus import CALDAV, DAV, resources_in
from agents.isolation.calendar.occurrences import Expander
from agents.isolation.calendar.types import Edit, Viewer
from agents.isolation.refusal import refuse
from jobs.text.encodings import decode

FOLD = re.compile(rb"\r?\n[ \t]")  # some programs fold in the middle of a character


def main(work: str) -> None:
    warnings.simplefilter("ignore")
    asked = json.loads(sys.stdin.buffer.readline())
    expander, content = Expander(Viewer(**asked["viewer"])), sys.stdin.buffer.read()
    answer: object
    if work == "new":
        answer = new_event(asked["uid"], Edit(**asked["edit"]), asked["rule"], expander.zone)
    elif work == "rewrite":
        found = rewritten(
            expander, documents_in(content), asked["id"], Edit(**asked["edit"]), asked["series"]
        )
        answer = found and asdict(found)
    else:
        start, end = datetime.fromisoformat(asked["start"]), datetime.fromisoformat(asked["end"])
        answer = asdict(expander.listing(documents_in(content), start, end, asked["query"]))
    json.dump(answer, sys.stdout)


def documents_in(content: bytes) -> list[Document]:
    """Take an ICS file, or the answer to a CalDAV query."""
    if not content[:100].lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<"):
        document = Document(decode(FOLD.sub(b"", content)))
        if "BEGIN:VCALENDAR" not in document.head.upper():
            refuse("is not in the iCalendar format")
        if "END:VCALENDAR" not in document.text[-10_000:].upper():
            refuse("breaks off before its end")
        return [document]
    try:
        resources = resources_in(content)
    except ValueError:
        refuse("is a web page or broken XML. If it is a login page, the address is not the calendar's own")
    events = [
        (each.text(f"{CALDAV}calendar-data"), each.href, each.text(f"{DAV}getetag")) for each in resources
    ]
    if any(not text and not href.endswith("/") and etag for text, href, etag in events):
        refuse("lists events without their content")
    return [Document(*each) for each in events]
