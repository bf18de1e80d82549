"""Writing a new event, and changing one without touching the rest of it."""

import re
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta, tzinfo
from typing import Any
from zoneinfo import ZoneInfo

from icalendar import Calendar, Event, vRecur, vText
from icalendar.timezone import tzp

from agents.isolation.calendar.lines import ZONE_NAME, Block, Document, folded, values_in
from agents.isolation.calendar.occurrences import Expander
from agents.isolation.calendar.types import Edit, Rewrite, id_of, minute_in, moment_of, time_in
from agents.isolation.refusal import refuse

WEEKDAYS = ["MO", "TU", "WE", "TH", "FR", "SA", "SU"]
TIME = re.compile(r"\b\d{8}(T\d{6}Z?)?\b")
# Each field's property, and the one in which some clients keep a second copy, which they would go on showing.
TEXTS = {
    "title": ["SUMMARY"],
    "location": ["LOCATION", "X-APPLE-STRUCTURED-LOCATION"],
    "description": ["DESCRIPTION", "X-ALT-DESC"],
}
YEARS_OF_A_ZONE = timedelta(days=20 * 366)


def new_event(uid: str, edit: Edit, rule: str, zone: ZoneInfo) -> str:
    """Its times name their zone, so that a series keeps its hour when the clocks change."""
    start, end = (time_in(each or "") for each in (edit.start, edit.end))
    event = Event()
    event.add("UID", uid)
    event.add("DTSTAMP", datetime.now(UTC))
    for name, time in ("DTSTART", start), ("DTEND", end):
        if isinstance(time, datetime):
            time = time.astimezone(
                UTC if time.astimezone(zone).fold else zone
            )  # a zone's time cannot say which
        event.add(name, time)
    for field, (name, *_) in TEXTS.items():
        if text := getattr(edit, field):
            event.add(name, text)
    if rule:
        event.add("RRULE", _rule(rule, start, zone))
    calendar = Calendar({"VERSION": "2.0", "PRODID": "-//Nightcrew//EN"})
    calendar.add_component(event)
    year = date(start.year - 1, 1, 1)
    calendar.add_missing_timezones(first_date=year, last_date=year + YEARS_OF_A_ZONE)
    return str(calendar.to_ical().decode())


def _rule(text: str, start: date, zone: ZoneInfo) -> Any:
    """UNTIL has to be a date for whole days, and otherwise a time in UTC."""
    rule = vRecur.from_ical(text)
    for until in rule.get("UNTIL", []):
        if not isinstance(start, datetime):
            rule["UNTIL"] = [date(until.year, until.month, until.day)]
        else:
            last = until if isinstance(until, datetime) else datetime.combine(until, datetime.max.time())
            rule["UNTIL"] = [moment_of(last, zone).astimezone(UTC)]
    return rule


def rewritten(
    expander: Expander, documents: list[Document], id: str, edit: Edit, series: bool
) -> Rewrite | None:
    """Edit the occurrence that has this id, or its whole series. Return None if there is none."""
    start = datetime.fromtimestamp(60 * minute_in(id), UTC)
    found = [
        each for each in expander.between(documents, start, start + timedelta(minutes=1)) if each[2].id == id
    ]
    if not found:
        return None
    if len(found) > 1:
        refuse("has more than one event with this id")
    (document, shown, before), zone = found[0], expander.zone
    originals = [block for event in document.events() for block in event]
    blocks = [Block.of(each) for each in originals]
    if any("THISANDFUTURE" in line.upper() for each in blocks for line in each.lines("RECURRENCE-ID")):
        refuse("has this series in parts, which only a calendar app can change")
    parsed = list(zip(blocks, expander.parse(document, "".join(originals)).events, strict=True))
    slot = shown["RECURRENCE-ID"].dt
    master, rules = next(
        ((block, event) for block, event in parsed if "RECURRENCE-ID" not in event), (None, None)
    )
    exceptions = [(block, event) for block, event in parsed if "RECURRENCE-ID" in event]
    if series and before.repeats:
        if master is None or rules is None:
            refuse("has only single occurrences of this series")
        before = expander.occurrence(
            document, "".join(originals), rules, slot, slot + (rules.end - rules.start)
        )
        _edit_series(master, rules, exceptions, slot, edit, zone)
    else:
        own = (block for block, event in exceptions if event["RECURRENCE-ID"].dt == slot)
        if (target := next(own, None)) is None:
            assert master
            target = _exception_to(master, shown, zone) if before.repeats else master
            blocks += [target] if before.repeats else []
        if edit.start and edit.end:
            _set_times(target, time_in(edit.start), time_in(edit.end), zone)
        _set_texts(target, edit)
        _stamp(target, edit)
    text = document.text
    for each in originals:
        text = text.replace(each, "", 1)
    head, _, tail = re.split(r"(?im)^(END:VCALENDAR)$", text, maxsplit=1)
    guests = {expander.address(each) for block in blocks for each in values_in(block.own, "ATTENDEE")}
    return Rewrite(
        href=document.href,
        etag=document.etag,
        before=before,
        guests=sorted(guests),
        text=folded(f"{head}{''.join(map(str, blocks))}END:VCALENDAR{tail}"),
        id=id_of(str(shown.get("UID", "")), moment_of(time_in(edit.start), zone)) if edit.start else id,
    )


def _exception_to(master: Block, shown: Any, zone: ZoneInfo) -> Block:
    block = replace(master)
    block.replace("RRULE|RDATE|EXRULE|EXDATE", _time_line("RECURRENCE-ID", shown["DTSTART"].dt, master, zone))
    _set_times(block, shown["DTSTART"].dt, shown["DTEND"].dt, zone)
    return block


def _edit_series(
    master: Block, rules: Any, exceptions: list[tuple[Block, Any]], slot: date, edit: Edit, zone: ZoneInfo
) -> None:
    """An occurrence that was changed by itself follows the series in all but what it had changed."""
    for block, _ in exceptions:
        its_own: dict[str, Any] = {
            field: None for field, (name, *_) in TEXTS.items() if block.value(name) != master.value(name)
        }
        _set_texts(block, replace(edit, **its_own))
    _set_texts(master, edit)
    if edit.start and edit.end:
        start, end = time_in(edit.start), time_in(edit.end)
        if isinstance(start, datetime) != isinstance(rules.start, datetime):
            refuse("cannot turn a series of whole days into one with times, or back")
        clock = getattr(rules.start, "tzinfo", None) or zone
        old, new = _wall(slot, clock), _wall(start, clock)
        _move_rule(master, old, new)
        _shift(master, "RRULE|RDATE|EXDATE", old, new, clock)
        for block, event in [(master, rules), *exceptions]:
            _shift(block, "RECURRENCE-ID", old, new, clock)
            is_in_place = event.start == event.get("RECURRENCE-ID", event["DTSTART"]).dt
            if is_in_place and event.end - event.start == rules.end - rules.start:
                first = _wall(event.start, clock) + (new - old)
                begins = first.replace(tzinfo=clock) if isinstance(start, datetime) else first.date()
                _set_times(block, begins, begins + (end - start), zone)
    for block in [master, *(block for block, _ in exceptions)]:
        _stamp(block, edit)


def _move_rule(master: Block, old: datetime, new: datetime) -> None:
    """A rule that names days or hours would not follow its start."""
    for line in master.lines("RRULE"):
        named = dict(re.findall(r"(BY[A-Z]+)=([^;\n]*)", line.upper()))
        if old.time() != new.time() and named.keys() & {"BYHOUR", "BYMINUTE", "BYSECOND"}:
            refuse("has a rule for this series that names its hours. Cancel it, and add another")
        if old.date() == new.date():
            continue
        if "FREQ=WEEKLY" in line.upper() and named == {"BYDAY": WEEKDAYS[old.weekday()]}:
            master.own = master.own.replace(line, re.sub(r"(?i)(?<=BYDAY=)..", WEEKDAYS[new.weekday()], line))
        elif named or (
            re.search("(?i)MONTHLY|YEARLY", line) and (old.month != new.month or max(old.day, new.day) > 28)
        ):
            refuse("has a rule for this series that cannot move to another day. Cancel it, and add another")


def _shift(block: Block, names: str, old: datetime, new: datetime, clock: tzinfo) -> None:
    """Move every time in these properties as `old` moves to `new`, on the series' own clock."""

    def shifted(found: re.Match[str]) -> str:
        if found[0].startswith("9"):  # an UNTIL that means never
            return found[0]
        if not found[1]:
            return f"{time_in(found[0]) + (new.date() - old.date()):%Y%m%d}"
        named, is_utc = ZONE_NAME.search(found.string), found[0].endswith("Z")
        own = UTC if is_utc else (named and tzp.timezone(named[1] or named[2])) or clock
        wall = _wall(datetime.fromisoformat(found[0]).replace(tzinfo=own), clock) + (new - old)
        return f"{_wall(wall.replace(tzinfo=clock), own):%Y%m%dT%H%M%S}{'Z' * is_utc}"

    block.replace(names, *(TIME.sub(shifted, line) for line in block.lines(names)))


def _set_times(block: Block, start: date, end: date, zone: ZoneInfo) -> None:
    lines = _time_line("DTSTART", start, block, zone), _time_line("DTEND", end, block, zone)
    block.replace("DTSTART|DTEND|DURATION", *lines)


def _time_line(name: str, time: date, block: Block, zone: ZoneInfo) -> str:
    """Write a time in the way that the event's start is written: in its zone, in UTC, or floating."""
    if not isinstance(time, datetime):
        return f"{name};VALUE=DATE:{time:%Y%m%d}"
    if named := ZONE_NAME.search(block.lines("DTSTART")[0]):
        clock = tzp.timezone(named[1] or named[2]) or zone
        return f"{name}{named[0]}:{_wall(time, clock):%Y%m%dT%H%M%S}"
    if block.value("DTSTART")[-7:-6] == "T":
        return f"{name}:{_wall(time, zone):%Y%m%dT%H%M%S}"
    return f"{name}:{_wall(time, UTC):%Y%m%dT%H%M%S}Z"


def _wall(time: date, clock: tzinfo) -> datetime:
    if not isinstance(time, datetime):
        return datetime.combine(time, datetime.min.time())
    return time.astimezone(clock).replace(tzinfo=None) if time.tzinfo else time


def _set_texts(block: Block, edit: Edit) -> None:
    for field, names in TEXTS.items():
        if (text := getattr(edit, field)) is not None:
            block.replace("|".join(names), *[f"{names[0]}:{vText(text).to_ical().decode()}"] * bool(text))
    if edit.cancelled:
        block.replace("STATUS", "STATUS:CANCELLED")


def _stamp(block: Block, edit: Edit) -> None:
    """A higher SEQUENCE asks attendees to answer again, so only a new time or a cancellation gets one."""
    now = f"{datetime.now(UTC):%Y%m%dT%H%M%S}Z"
    block.replace("DTSTAMP|LAST-MODIFIED", f"DTSTAMP:{now}", f"LAST-MODIFIED:{now}")
    if edit.start or edit.cancelled:
        sequence = block.value("SEQUENCE")
        block.replace("SEQUENCE", f"SEQUENCE:{int(sequence) + 1 if sequence.isdecimal() else 1}")
