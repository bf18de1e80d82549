"""The tools that add and change events. Neither can invite anyone."""

import re
from dataclasses import asdict, replace
from datetime import UTC, date, datetime, timedelta
from functools import partial
from typing import Annotated, Any, Self
from uuid import NAMESPACE_URL, uuid5
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, Field, model_validator

from agents.catalog import NoEffect
from agents.conversations.times import zone_for
from agents.isolation.calendar.calendars import rewrite, write_event
from agents.isolation.calendar.types import (
    ID,
    LONGEST_DESCRIPTION,
    Edit,
    Occurrence,
    Rewrite,
    id_of,
    minute_in,
    moment_of,
    time_in,
)
from agents.services.calendar.caldav import Collection, find_collection
from agents.services.calendar.client import Client
from agents.services.calendar.kind import Calendar, is_writable
from agents.services.calendar.reading import some_of
from agents.services.calendar.schedule import reading, viewer_of
from agents.services.calendar.times import DAY, When, end_of, in_words, is_day
from agents.tools.idempotency import key_for
from agents.tools.registry import Call, Pin, Preview
from agents.tools.services import verb
from jobs.models import Service
from jobs.schemas import Schema, Text
from jobs.worker import database

USUAL_LENGTH = timedelta(hours=1)
RULE = re.compile(
    r"FREQ=(DAILY|WEEKLY|MONTHLY|YEARLY)(;((COUNT|INTERVAL)=[1-9]\d{0,3}|UNTIL=[12]\d{7}(T\d{6}Z?)?"
    r"|(BYDAY|WKST)=((-?[1-5])?(MO|TU|WE|TH|FR|SA|SU),?)+(?<!,)|BY(MONTH|MONTHDAY|SETPOS)=-?[1-9]\d?(,-?[1-9]\d?)*))*"
)
UNSEEN = "The old description is too long to be shown whole, and all of it would be replaced."
CHANGED = "The event has changed since this was proposed, so it was left as it is. List the events again."


def _rule(text: str) -> str:
    rule = text.strip().upper().removeprefix("RRULE:")
    if rule and (not RULE.fullmatch(rule) or ("COUNT" in rule and "UNTIL" in rule)):
        raise ValueError(
            "Give a daily, weekly, monthly or yearly RRULE, such as FREQ=WEEKLY;BYDAY=MO;COUNT=10"
        )
    for until in re.findall(r"UNTIL=(\w+)", rule):
        time_in(until)
    return rule


def _printable(text: str) -> str:
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f]", "", text)


def _one_line(text: str) -> str:
    return " ".join(_printable(text).split())


Line = Annotated[str, Field(max_length=200), AfterValidator(_one_line)]
Title = Annotated[Text, Field(max_length=200), AfterValidator(_one_line)]
Description = Annotated[str, Field(max_length=10_000), AfterValidator(_printable)]


def _check_times(start: str | None, end: str | None) -> None:
    if not end:
        return
    if not start:
        raise ValueError("Give start with end")
    first, last = time_in(start), time_in(end)
    if len({(type(each), bool(getattr(each, "tzinfo", None))) for each in (first, last)}) > 1:
        raise ValueError("Give start and end in the same form")
    if last < first:
        raise ValueError("The end is before the start")


class Addition(Schema):
    title: Title
    start: When = Field(description="2031-07-07T09:30 in the user's zone, or a date for whole days.")
    end: When | None = Field(
        None, description="For whole days, the last. By default it lasts an hour, or a day."
    )
    location: Line = ""
    description: Description = ""
    repeat: Annotated[str, Field(max_length=200), AfterValidator(_rule)] = Field(
        "", description="An RRULE: FREQ=WEEKLY;BYDAY=MO;COUNT=10"
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        _check_times(self.start, self.end)
        return self


class Change(Schema):
    id: str = Field(pattern=f"^{ID}$", description="From events.")
    series: bool = Field(False, description="Change every occurrence, past ones too, as this one changes.")
    title: Title | None = None
    start: When | None = Field(None, description="In the user's zone. Alone, it keeps the length.")
    end: When | None = Field(None, description="For whole days, the last.")
    location: Line | None = None
    description: Description | None = Field(None, description="Replaces all of it.")
    cancel: bool = False

    @model_validator(mode="after")
    def _check(self) -> Self:
        _check_times(self.start, self.end)
        if not self.cancel and {self.title, self.start, self.location, self.description} == {None}:
            raise ValueError("Give something to change")
        return self


writing_verb = partial(verb, Calendar, effect="mutate", private=True, exposes=False, applies=is_writable)


def _span(start: str, end: str | None, zone: ZoneInfo, before: Occurrence | None = None) -> tuple[date, date]:
    length = DAY if is_day(start) else USUAL_LENGTH
    if before and before.whole_days == is_day(start):
        length = before.span[1] - before.span[0]
    if is_day(start):
        return time_in(start), time_in(end) + DAY if end else time_in(start) + length
    first = moment_of(time_in(start), zone)
    return first, max(first, end_of(end, zone)) if end else moment_of(first + length, zone)


def _with_span(edit: Edit, span: tuple[date, date]) -> Edit:
    return replace(edit, start=span[0].isoformat(), end=span[1].isoformat())


async def _collection(client: Client) -> Collection:
    if collection := await find_collection(client):
        return collection
    raise NoEffect(f"{client.service} does not answer as a CalDAV calendar, so it cannot be changed.")


async def _pin_add(service: Service, call: Call, **_: Any) -> Pin:
    zone = await database.query(zone_for, call.attempt.run)
    return Pin({"zone": zone, "calendar": (await _collection(Client(service, call.principal))).name})


def _preview_add(
    service: Service,
    call: Call,
    title: str,
    start: str,
    end: str | None,
    location: str,
    description: str,
    repeat: str,
) -> Preview:
    facts = call.pin.facts
    when = in_words(*_span(start, end, ZoneInfo(facts["zone"])))
    fields = {
        "Calendar": f"{facts['calendar']}, in {service}",
        "Title": title,
        "When": f"{when} ({facts['zone']})",
        "Repeats": repeat,
        "Where": location,
    }
    return Preview(
        f"Add “{title}” on {when}", description, fields=[each for each in fields.items() if each[1]]
    )


@writing_verb(
    arguments=Addition,
    pin=_pin_add,
    preview=_preview_add,
    changes=lambda given: ["new", str(given.get("title")), str(given.get("start"))],
    activity="Adding an event to {service}",
)
async def add(service: Service, call: Call, start: str, end: str | None, repeat: str, **texts: Any) -> str:
    """Add an event to the calendar {service}. It invites no one."""
    client, zone = Client(service, call.principal), ZoneInfo(call.pin.facts["zone"])
    collection = await _collection(client)
    if collection.name != call.pin.facts["calendar"]:
        raise NoEffect(f"{service} is now another calendar than the one that this was proposed for.")
    span = _span(start, end, zone)
    uid = str(uuid5(NAMESPACE_URL, await key_for(call, "event")))
    with reading(service):
        text = await write_event(viewer_of(client, zone.key), uid, _with_span(Edit(**texts), span), repeat)
    url = client.link(collection.url, f"{uid}.ics")
    if not await client.put(url, text, {"If-None-Match": "*"}, call.before_sending):
        return "An earlier attempt has added it already."
    return f"Added on {in_words(*span)}, with the id {id_of(uid, moment_of(span[0], zone))}."


async def _rewritten(
    client: Client,
    zone: ZoneInfo,
    id: str,
    series: bool,
    start: str | None,
    end: str | None,
    cancel: bool,
    **texts: Any,
) -> tuple[Collection, Rewrite | None]:
    """Apply the change to the event as it is now, and store nothing."""
    collection, viewer = await _collection(client), viewer_of(client, zone.key)
    at = datetime.fromtimestamp(60 * minute_in(id), UTC)
    content, edit = await collection.events(client, at, at), Edit(**texts, cancelled=cancel)
    with reading(client.service):
        if start:
            if not (found := await rewrite(content, viewer, id, Edit(), series)):
                return collection, None
            edit = _with_span(edit, _span(start, end, zone, found.before))
        return collection, await rewrite(content, viewer, id, edit, series)


def _seen(found: Rewrite) -> dict[str, Any]:
    """What must not have changed. An ETag would change with each guest's answer, or another occurrence."""
    return {"before": asdict(found.before), "guests": found.guests}


async def _pin_change(service: Service, call: Call, **change: Any) -> Pin:
    zone = await database.query(zone_for, call.attempt.run)
    _, found = await _rewritten(Client(service, call.principal), ZoneInfo(zone), **change)
    if found is None:
        if call.attempt.run.rehearses:  # it is told of events that the real run has since moved
            return Pin({"zone": zone, "before": None})
        raise NoEffect("No event has this id. It may have been moved or cancelled: list the events again.")
    warning = f"The calendar's server may mail this change to those invited: {some_of(found.guests)}."
    is_cut = change["description"] is not None and len(found.before.description) > LONGEST_DESCRIPTION
    return Pin({"zone": zone, **_seen(found)}, [warning] * bool(found.guests) + [UNSEEN] * is_cut)


def _preview_change(
    service: Service,
    call: Call,
    id: str,
    series: bool,
    start: str | None,
    end: str | None,
    cancel: bool,
    **texts: Any,
) -> Preview:
    facts = call.pin.facts
    if not facts["before"]:
        return Preview(f"Change an event in {service}", fields=[("Event", id)])
    before = Occurrence(**facts["before"])
    was, is_series = in_words(*before.span), series and bool(before.repeats)
    when = in_words(*_span(start, end, ZoneInfo(facts["zone"]), before)) if start else None
    changes = [
        ("Title", before.title, texts["title"]),
        ("When", was, when),
        ("Where", before.location, texts["location"]),
        ("Description", before.description, texts["description"]),
        ("Status", "planned", "cancelled" if cancel else None),
    ]
    named = f"{'every ' * is_series}“{before.title[:80] or '(no title)'}”"
    if cancel or not when:
        title = f"{'Cancel' if cancel else 'Change'} {named}{f' on {was}' * (not is_series)}"
    else:
        title = f"Move {named} to {when}"
    scope = f"every occurrence, past ones too ({before.repeats})" if is_series else "only this occurrence"
    fields = [("Calendar", service.name), ("Event", before.title), ("When", f"{was} ({facts['zone']})")]
    return Preview(
        title,
        kind="table",
        fields=fields + [("Applies to", scope)] * bool(before.repeats),
        rows=[
            ["", "Before", "After"],
            *([label, old, new] for label, old, new in changes if new is not None),
        ],
    )


@writing_verb(
    arguments=Change,
    effect_of=lambda service, cancel, **_: "destructive" if cancel else "mutate",
    pin=_pin_change,
    preview=_preview_change,
    fixed=["id", "series"],
    changes=lambda given: ["event", str(given.get("id")).partition("-")[0]],
    activity="Changing an event in {service}",
)
async def change(service: Service, call: Call, **change: Any) -> str:
    """Move, edit or cancel an event in the calendar {service}. What you leave out stays as it is."""
    client, facts = Client(service, call.principal), call.pin.facts
    collection, found = await _rewritten(client, ZoneInfo(facts["zone"]), **change)
    if found is None or facts | _seen(found) != facts:
        raise NoEffect(CHANGED)
    if not found.etag:
        raise NoEffect(f"{service} gives no ETag, so a change could overwrite someone else's.")
    url = client.link(collection.url, found.href)
    if not await client.put(url, found.text, {"If-Match": found.etag}, call.before_sending):
        raise NoEffect(CHANGED)
    return "Cancelled." if change["cancel"] else f"Changed. Its id is {found.id}."
