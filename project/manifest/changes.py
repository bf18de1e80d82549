"""Applies a manifest through the API, in one transaction. A dry run is rolled back."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from django.db import transaction

from agents.catalog import service_reference
from jobs.models.revision import revising
from project.api.support.client import ApiError
from project.api.support.local import Api, Json
from project.manifest.entries import Entry, Key, ManifestError
from project.manifest.sections import SECTIONS, WEBHOOK, SecretReader, from_environment
from project.manifest.syntax import difference

# How a job's input, or an agent's limits, says which of its own fields is meant.
INNER_FIELD = re.compile(r"([\w.]+): ")


@dataclass
class Change:
    kind: str
    name: str
    state: str  # new, changed or unchanged
    difference: str
    shown_once: dict[str, str]


def apply(
    api: Api, entries: list[Entry], dry_run: bool, secret: SecretReader = from_environment
) -> list[Change]:
    stored = {
        Key(section.kind, row["name"], row.get("shared", False)): row
        for section in SECTIONS.values()
        for row in section.rows(api)
    }
    listed = {entry.key for entry in entries}
    edits = [Edit(api, entry, stored, listed, secret) for entry in entries]
    with revising(by=api.user):
        # Triggers come last: they may name a task that is further down, or turn a chain round.
        for step in (Edit.save, Edit.save_triggers):
            _apply_step(step, edits)
        transaction.set_rollback(dry_run)
    return [edit.change(dry_run) for edit in edits]


def _apply_step(step: Callable[["Edit"], None], edits: list["Edit"]) -> None:
    """Do one step for every entry. Skip one that needs what has failed, as its error would only mislead."""
    found: list[tuple[int, str]] = []
    broken: list[tuple[str, object]] = []
    for edit in edits:
        is_skipped = any(each in broken for each in _needs(edit.entry.fields))
        mistakes = [] if is_skipped else edit.mistakes_in(step)
        found += mistakes
        if is_skipped or mistakes:
            broken.append((edit.section.kind, edit.entry.name))
    if found:
        raise ManifestError(*found)


def _needs(fields: Json) -> Iterator[tuple[str, object]]:
    """The kinds and names of what an entry refers to. Its fields have not been checked yet."""
    match fields.get("input"):
        case {"input": {"agent": name}} | {"agent": name}:
            yield "agent", name
    if isinstance(watch := fields.get("watch"), dict):
        yield from watch.items()
    if isinstance(collections := fields.get("collections"), list):
        yield from (("collection", each) for each in collections)
    if isinstance(tools := fields.get("tools"), list):
        yield from (("service", its.service) for each in tools if (its := service_reference(str(each))))


class Edit:
    def __init__(
        self, api: Api, entry: Entry, stored: dict[Key, Json], listed: set[Key], secret: SecretReader
    ) -> None:
        self.api, self.entry, self.section, self.secret = api, entry, entry.section, secret
        own = entry.key._replace(shared=False)
        # An entry that has gained `shared: true` shares the agent that is there.
        self.before = stored.get(entry.key) or (None if own in listed else stored.get(own))
        self.is_hidden = entry.key.shared and entry.key in stored and own in listed | stored.keys()
        self.after: Json = self.before or {}
        self.shown_once: dict[str, str] = {}
        self.changes = self._changes()

    def _changes(self) -> Json:
        """The fields to send. Those that the entry omits return to their defaults, except `paused`."""
        defaults = self.section.defaults_for(self.entry.fields)
        now = defaults | self.section.definition(self.before or self.section.defaults)
        wanted: Json = defaults | {"paused": now.get("paused")} | self.entry.fields
        changes = {name: value for name, value in wanted.items() if _json(value) != _json(now.get(name))}
        if changes.get("cron"):  # it also replaces a time that has passed, which `now` leaves out
            changes["at"] = wanted.get("at")
        if isinstance(changes.get("webhook"), dict):
            changes["webhook"] = WEBHOOK.defaults | wanted["webhook"]
        return changes | {name: value for name, value in self.entry.fields.items() if name not in now}

    def mistakes_in(self, step: Callable[["Edit"], None]) -> list[tuple[int, str]]:
        try:
            with transaction.atomic():
                step(self)
        except ApiError as problem:
            return [
                self._placed(field, each) for field, messages in problem.errors.items() for each in messages
            ]
        return []

    def _placed(self, field: str, message: str) -> tuple[int, str]:
        inner = found[1] if (found := INNER_FIELD.match(message)) else ""
        line = self.entry.line_of(*f"{field}.{inner}".split("."))
        return line, ": ".join(filter(None, [str(self.entry), field, message]))

    def save(self) -> None:
        changes: Json = self.changes | ({"triggers": []} if "triggers" in self.changes else {})
        changes = self.section.to_send(changes, self.entry.fields, self.secret)
        if self.before is None:
            self._note(self.api.send("POST", f"{self.section.kind}-list", changes))
        elif changes and self.is_hidden:
            raise ApiError(
                f"Your own {self.section.kind} of this name hides the shared one. Use another --user."
            )
        elif changes:
            self._patch(changes)

    def save_triggers(self) -> None:
        if "triggers" in self.changes:
            self._patch({"triggers": self.changes["triggers"]})

    def _patch(self, changes: Json) -> None:
        self._note(self.api.send("PATCH", f"{self.section.kind}-detail", changes, name=self.after["name"]))

    def _note(self, saved: Json) -> None:
        if self.after.get("has_secrets") and not saved["has_secrets"] and "secrets" not in self.changes:
            raise ApiError("A stored secret never follows a new address. Give its `secrets` again, or `{}`.")
        self.after = saved
        for part in filter(None, [saved.get("webhook"), *saved.get("deliver", [])]):
            if part.get("secret"):
                self.shown_once[f"The signing secret for {part['url']}"] = part["secret"]

    def change(self, dry_run: bool) -> Change:
        before = self.before and self.section.definition(self.before)
        lines = difference(before, self.section.definition(self.after))
        state = "new" if before is None else "changed" if lines else "unchanged"
        return Change(self.section.kind, self.entry.name, state, lines, {} if dry_run else self.shown_once)


def _json(value: object) -> str:
    """Values are compared as JSON, because in Python 1 equals True."""
    return json.dumps(value, sort_keys=True)
