"""iCalendar as lines of text. Only the events that matter are parsed, and an edit leaves the rest alone."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from icalendar.parser import Contentline

PARAMETERS = r'(?:;(?:[^":\n]|"[^"\n]*")*+)?'
ALARM = re.compile(r"^BEGIN:(?!VEVENT$)(.*)\n(?s:.*?)(?:^END:\1\n|\Z)", re.I | re.M)
ZONE_NAME = re.compile(r';TZID=(?:"([^"\n]*)"|([^;:\n]*))', re.I)


def _line(name: str) -> re.Pattern[str]:
    return re.compile(rf"^(?:{name}){PARAMETERS}:(.*)\n", re.I | re.M)


def values_in(text: str, name: str) -> list[str]:
    return _line(name).findall(text)


def value_in(text: str, name: str) -> str:
    found = _line(name).search(text)
    return found[1].strip() if found else ""


def blocks_in(text: str, name: str) -> list[str]:
    """One that lacks its END stops where the next begins."""
    pieces = re.split(rf"(?im)^BEGIN:{name}\n", text)[1:]
    return [f"BEGIN:{name}\n" + "".join(re.split(rf"(?im)^(END:{name}\n)", each)[:2]) for each in pieces]


def folded(text: str) -> str:
    lines = (Contentline(each).to_ical() for each in text.split("\n") if each)  # type: ignore[no-untyped-call]
    return "".join(f"{each.decode()}\r\n" for each in lines)


@dataclass
class Block:
    """A VEVENT, whose alarms have properties of the same names as its own."""

    own: str
    alarms: str

    @classmethod
    def of(cls, text: str) -> "Block":
        inside = text.partition("\n")[2][: -len("END:VEVENT\n")]
        return cls(ALARM.sub("", inside), "".join(each[0] for each in ALARM.finditer(inside)))

    def __str__(self) -> str:
        return f"BEGIN:VEVENT\n{self.own}{self.alarms}END:VEVENT\n"

    def value(self, name: str) -> str:
        return value_in(self.own, name)

    def lines(self, name: str) -> list[str]:
        return [each[0] for each in _line(name).finditer(self.own)]

    def replace(self, name: str, *lines: str) -> None:
        """`name` is a pattern, for the properties whose place the lines take."""
        self.own = _line(name).sub("", self.own) + "".join(f"{each.rstrip(chr(10))}\n" for each in lines)


class Document:
    """An ICS file, or one resource of a CalDAV calendar."""

    def __init__(self, text: str, href: str = "", etag: str = "") -> None:
        text = re.sub(r"\n[ \t]", "", re.sub(r"\r+\n?", "\n", text))
        self.text = re.sub(r"(?im)^((?:BEGIN|END):\w+)[ \t]+$", r"\1", text) + "\n"
        self.href, self.etag = href, etag

    @cached_property
    def head(self) -> str:
        """The calendar's own properties."""
        return re.split(r"(?im)^BEGIN:(?!VCALENDAR)", self.text, maxsplit=1)[0]

    @cached_property
    def zones(self) -> dict[str, str]:
        blocks = blocks_in(self.text, "VTIMEZONE")
        return {value_in(each, "TZID").replace("\\", ""): each for each in blocks}

    def events(self) -> list[list[str]]:
        """Return each event's VEVENTs: its own, and those of the occurrences that differ from it."""
        by_uid = defaultdict[object, list[str]](list)
        for number, block in enumerate(blocks_in(self.text, "VEVENT")):
            by_uid[value_in(ALARM.sub("", block), "UID") or number].append(block)
        return [event for blocks in by_uid.values() for event in _apart(blocks)]


def _apart(blocks: list[str]) -> list[list[str]]:
    """Some feeds give unrelated events one UID. The versions of one event differ in their SEQUENCE."""
    if len(blocks) == 1 or len({value_in(each, "SEQUENCE") for each in blocks}) > 1:
        return [blocks]
    is_series = any(value_in(each, "RECURRENCE-ID") for each in blocks)
    return [blocks] if is_series else [[each] for each in dict.fromkeys(blocks)]
