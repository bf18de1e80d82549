"""From a calendar's events to their occurrences between two times."""

import re
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, date, datetime, timedelta
from functools import cache
from typing import Any
from zoneinfo import ZoneInfo

import recurring_ical_events
from icalendar import Calendar, vText
from icalendar.timezone import tzp
from icalendar.timezone.windows_to_olson import WINDOWS_TO_OLSON

from agents.isolation.calendar.lines import ZONE_NAME, Document, value_in, values_in
from agents.isolation.calendar.types import LONGEST_DESCRIPTION, Listing, Occurrence, Viewer, id_of, moment_of

SECONDS = 20  # of CPU, after which the remaining events are left out
SECONDS_FOR_ONE, SECONDS_ONCE_SLOW, SLOW_EVENTS = 1.0, 0.1, 3
MOST_A_DAY, MOST_OCCURRENCES, MOST_ATTENDEES, MOST_CLASHES = 50, 2000, 200, 3
LONGEST_LINE = 200
MARGIN = timedelta(days=2)  # more than any two zones differ by
UNDER_A_DAY = re.compile(r"PT(1?\dH)?(\d\d?M)?(\d\d?S)?")


class TooOften(BaseException):
    """It is no Exception, since the libraries would catch that."""


@contextmanager
def _within(seconds: float) -> Iterator[None]:
    def stop(*_: object) -> None:
        raise TooOften

    signal.signal(signal.SIGVTALRM, stop)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)


@cache
def _is_standard(zone: str) -> bool:
    with suppress(KeyError, ValueError, OSError):
        return bool(ZoneInfo(WINDOWS_TO_OLSON.get(zone, zone)))
    return False


def all_of(event: Any, name: str) -> list[Any]:
    found = event.get(name, [])
    return found if isinstance(found, list) else [found]


def text_of(event: Any, name: str) -> str:
    return str(next(iter(all_of(event, name)), ""))


class Expander:
    """Expands each event by itself, so that one that is broken or endless does not hide the others."""

    def __init__(self, viewer: Viewer) -> None:
        self.viewer, self.zone, self.secrets = viewer, ZoneInfo(viewer.zone), re.compile(viewer.secrets)
        self.problems: list[str] = []
        self.slow = 0
        self.definitions: list[str] = []  # those of the zones that icalendar has in its cache

    def listing(self, documents: list[Document], start: datetime, end: datetime, query: str) -> Listing:
        found = [each for *_, each in self.between(documents, start, end)]
        found.sort(key=lambda each: (each.starts_at, not each.whole_days, each.ends_at, each.title))
        _mark_clashes(found)
        words = query.casefold().split()
        found = [each for each in found if not words or _has_words(each, words)]
        return Listing(found[:MOST_OCCURRENCES], len(found), self.problems)

    def between(
        self, documents: list[Document], start: datetime, end: datetime
    ) -> Iterator[tuple[Document, Any, Occurrence]]:
        """Yield each occurrence, after its document and its parsed VEVENT."""
        first, last = f"{start - MARGIN:%Y%m%d}", f"{end + MARGIN:%Y%m%d}"
        events = [(each, "".join(blocks)) for each in documents for blocks in each.events()]
        near = [(document, text) for document, text in events if _may_fall(text, first, last)]
        near.sort(key=lambda each: bool(value_in(each[1], "RRULE")))
        deadline = time.process_time() + SECONDS
        for done, (document, text) in enumerate(near):
            if time.process_time() > deadline:
                self.problems.insert(0, f"{len(near) - done:,} events were not reached in time")
                return
            try:
                with _within(SECONDS_FOR_ONE if self.slow < SLOW_EVENTS else SECONDS_ONCE_SLOW):
                    found = list(self._expand(document, text, start, end))
            except TooOften:
                self.slow, self.definitions = self.slow + 1, []  # a zone may be left half worked out
                self._leave_out(text, "repeats too often, or takes too long to work out")
            except Exception:  # the libraries raise all sorts
                self._leave_out(text, "has a broken time or rule")
            else:
                yield from found

    def parse(self, document: Document, text: str) -> Any:
        names = sorted({quoted or plain for quoted, plain in ZONE_NAME.findall(text)})
        definitions = [document.zones.get(each, "") for each in names if not _is_standard(each)]
        if definitions and definitions != self.definitions:  # two resources may define one name differently
            tzp.use_default()
            Calendar.from_ical(f"BEGIN:VCALENDAR\n{''.join(definitions)}END:VCALENDAR\n")
            self.definitions = definitions
        usual = "" if document.href else value_in(document.head, "X-WR-TIMEZONE")
        head = f"X-WR-TIMEZONE:{WINDOWS_TO_OLSON.get(usual, usual)}\n" if _is_standard(usual) else ""
        return Calendar.from_ical(f"BEGIN:VCALENDAR\n{head}{text}END:VCALENDAR\n")

    def _expand(
        self, document: Document, text: str, start: datetime, end: datetime
    ) -> Iterator[tuple[Document, Any, Occurrence]]:
        calendar = self.parse(document, text)
        for event in calendar.events:
            _include_last_day(event)
        span = start.astimezone(self.zone), end.astimezone(self.zone)
        found = recurring_ical_events.of(calendar).between(*span)
        if len(found) > MOST_A_DAY * ((end - start).days + 1):
            raise TooOften
        for event in found:
            if str(event.get("STATUS")).upper() != "CANCELLED":
                yield (
                    document,
                    event,
                    self.occurrence(document, text, event, event["DTSTART"].dt, event["DTEND"].dt),
                )

    def occurrence(self, document: Document, text: str, event: Any, start: date, end: date) -> Occurrence:
        """`text` is all the VEVENTs of its series."""
        starts_at = moment_of(start, self.zone)
        is_naive = isinstance(start, datetime) and not start.tzinfo
        is_series = value_in(text, "RDATE|RECURRENCE-ID")
        return Occurrence(
            id=id_of(str(event.get("UID", "")), starts_at),
            title=self._line(text_of(event, "SUMMARY")),
            start=starts_at.isoformat(),
            end=moment_of(end, self.zone).isoformat(),
            whole_days=not isinstance(start, datetime),
            state=self._state(document, event),
            repeats=self._line(value_in(text, "RRULE")) or ("RDATE" if is_series else ""),
            location=self._line(text_of(event, "LOCATION")),
            description=self._cut(text_of(event, "DESCRIPTION").strip(), LONGEST_DESCRIPTION),
            organizer=self.address(text_of(event, "ORGANIZER")),
            attendees=[self.address(each) for each in all_of(event, "ATTENDEE")[:MOST_ATTENDEES]],
            unknown_zone=is_naive and bool(re.search(r"(?im)^DTSTART[^:\n]*;TZID=", text)),
        )

    def address(self, person: str) -> str:
        return self._line(re.sub(r"(?i)^mailto:", "", person))

    def _state(self, document: Document, event: Any) -> Any:
        # Google names a person's main calendar by their address.
        own = {
            each.lower() for each in (*self.viewer.addresses, value_in(document.head, "X-WR-CALNAME")) if each
        }
        answers = {
            str(each.params.get("PARTSTAT")).upper()
            for each in all_of(event, "ATTENDEE")
            if own & {each.lower().removeprefix("mailto:"), str(each.params.get("EMAIL")).lower()}
        }
        shown_as = {
            text_of(event, name).upper() for name in ("TRANSP", "STATUS", "X-MICROSOFT-CDO-BUSYSTATUS")
        }
        if "DECLINED" in answers:
            return "declined"
        if shown_as & {"TRANSPARENT", "FREE"}:
            return "free"
        return "tentative" if "TENTATIVE" in answers | shown_as else ""

    def _leave_out(self, text: str, why: str) -> None:
        title = self._line(vText.from_ical(value_in(text, "SUMMARY")))
        self.problems.append(f"“{title or '(no title)'}” {why}")

    def _line(self, text: str) -> str:
        return self._cut(" ".join(text[: 10 * LONGEST_LINE].split()), LONGEST_LINE)

    def _cut(self, text: str, longest: int) -> str:
        text = self.secrets.sub(self.viewer.mask, text[: longest + 2000])
        return text if len(text) <= longest else f"{text[:longest]}…"


def _has_words(event: Occurrence, words: list[str]) -> bool:
    text = " ".join(
        [event.title, event.location, event.description, event.organizer, *event.attendees]
    ).casefold()
    return all(word in text for word in words)


def _mark_clashes(occurrences: list[Occurrence]) -> None:
    """They are in order of their start. In a crowd, each is compared only with those that end last."""
    running: list[Occurrence] = []
    for event in (each for each in occurrences if each.is_busy):
        running = [each for each in running if each.ends_at > event.starts_at]
        for other in running:
            for one, with_ in (event, other), (other, event):
                if len(one.clashes) < MOST_CLASHES:
                    one.clashes.append(f"{with_.starts_at:%H:%M}-{with_.ends_at:%H:%M}")
        running = sorted([*running, event], key=lambda each: each.ends_at)[-MOST_CLASHES:]


def _may_fall(text: str, first: str, last: str) -> bool:
    """Tell by its dates alone, since to parse an event takes far longer. If in doubt, it may."""
    days = [each.strip()[:8] for each in values_in(text, "DTSTART|DTEND")]
    if not days or not all(re.fullmatch(r"\d{8}", each) for each in days) or value_in(text, "RDATE"):
        return True
    is_short = all(map(UNDER_A_DAY.fullmatch, values_in(text, "DURATION")))
    return min(days) <= last and (max(days) >= first or not is_short or bool(value_in(text, "RRULE")))


def _include_last_day(event: Any) -> None:
    """The library takes an UNTIL that is a date to be the first moment of that day, in UTC."""
    for rule in all_of(event, "RRULE"):
        start, (until,) = event["DTSTART"].dt, rule.get("UNTIL", [None])
        if isinstance(start, datetime) and type(until) is date:
            last = datetime.combine(min(until, date(9000, 1, 1)), datetime.max.time(), start.tzinfo).replace(
                microsecond=0
            )
            rule["UNTIL"] = [last.astimezone(UTC) if start.tzinfo else last]
