"""Receipts: what a run and its descendants did, worked out from their events and never by a model."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import reduce
from typing import Any, NamedTuple
from uuid import UUID

from pydantic import BaseModel, Field
from pydantic.json_schema import SkipJsonSchema

from jobs.models import Event, Map, Run
from jobs.models.run import LIVE
from jobs.rights import Effect
from jobs.runs.tree import descendants

Data = Mapping[str, Any]

# The events that begin a try at an approved call, and that end one which took no effect.
TRIES = ("tool_approved", "tool_postponed")
PARTS = {
    "succeeded": "done",
    "proposed": "proposed",
    "refused": "refused",
    "failed": "failed",
    "interrupted": "unknown",
    "recorded": "would_do",
}
HEADINGS = {
    "done": "Done",
    "proposed": "Proposed, not done",
    "would_do": "Would do",
    "refused": "Refused",
    "failed": "Failed",
    "unknown": "Outcome unknown",
}
TITLES_SHOWN = 8  # for one tool in one part


class ReceiptLine(BaseModel):
    tool: str
    effect: Effect | None = Field(description="Null for a tool that does not exist, or an agent CLI's.")
    count: int
    # Of the calls that have one. A model chose some of their words, so only people are given them.
    titles: SkipJsonSchema[list[str]] = Field(default_factory=list, exclude=True)


class Receipt(BaseModel):
    done: list[ReceiptLine]
    proposed: list[ReceiptLine]
    refused: list[ReceiptLine]
    failed: list[ReceiptLine]
    unknown: list[ReceiptLine]
    would_do: list[ReceiptLine]
    hosts: list[str] = Field(description="Those that its commands in the sandbox reached.")
    # Those of `would_do` that a real run would make, rather than propose.
    would_run: SkipJsonSchema[list[ReceiptLine]] = Field(default_factory=list, exclude=True)

    def in_words(self, defang: Callable[[str], str] = str) -> list[tuple[str, str]]:
        """Pairs of heading and text, for the parts that are not empty."""
        parts = {
            heading: ", ".join(_in_words(line, part, defang) for line in getattr(self, part))
            for part, heading in HEADINGS.items()
        }
        return [pair for pair in (parts | {"Hosts reached": ", ".join(self.hosts)}).items() if pair[1]]


def _in_words(line: ReceiptLine, part: str, defang: Callable[[str], str]) -> str:
    """The name of a tool that does not exist is whatever a model wrote."""
    name = "a tool that does not exist" if part == "refused" and not line.effect else line.tool
    counts = list(Counter(line.titles).items())[:TITLES_SHOWN]
    titles = [f"“{defang(title)}”{f' ({count})' if count > 1 else ''}" for title, count in counts]
    rest = line.count - sum(count for _, count in counts)
    return ", ".join([*titles, *([f"{name} ({rest}{' more' if titles else ''})"] if rest else [])])


def outcome_of(
    call: Data, result: Data | None, *, is_approved: bool, is_postponed: bool, has_ended: bool
) -> str:
    """Say what became of a call, from the data of its `tool_call` and `tool_result` events.

    It `is_postponed` if the latest of its TRIES is a `tool_postponed`.
    """
    if flag := next((each for each in ("proposed", "recorded", "refused") if call.get(each)), None):
        return flag
    if call.get("held") and not is_approved:
        return "refused" if result or has_ended else "awaiting approval"
    if result:
        return "succeeded" if result.get("ok") else "interrupted" if result.get("unknown") else "failed"
    if not has_ended:
        return "running"
    return "failed" if is_postponed else "interrupted"


def receipt_of(run: Run) -> Receipt:
    return receipts_of([run])[run.pk]


def receipts_of(runs: Iterable[Run]) -> dict[UUID, Receipt]:
    """Return each run's receipt, with one query for each level of descendants and one for the events."""
    runs = list(runs)
    forest = Forest([run for run in runs if run.started_at])
    return {run.pk: forest.receipt(run.pk) for run in runs}


class Tally(NamedTuple):
    """A receipt in a form that can be added to another, and stored."""

    calls: Counter[tuple[str, str, Any]]  # by part, tool and effect
    hosts: set[str]

    @classmethod
    def from_json(cls, stored: Data) -> "Tally":
        calls = Counter(
            {(part, tool, effect): count for part, tool, effect, count in stored.get("calls", [])}
        )
        return cls(calls, set(stored.get("hosts", [])))

    def as_json(self) -> dict[str, Any]:
        return {"calls": [[*call, count] for call, count in self.calls.items()], "hosts": sorted(self.hosts)}

    def plus(self, other: "Tally") -> "Tally":
        return Tally(self.calls + other.calls, self.hosts | other.hosts)


def tally_of(*runs: Run) -> Tally:
    forest = Forest([run for run in runs if run.started_at])
    return reduce(Tally.plus, (forest.tally(run.pk) for run in runs))


class Child(NamedTuple):
    id: UUID
    key: str  # of the call that started it
    status: str
    code: str | None


class Forest:
    def __init__(self, roots: list[Run]) -> None:
        self.has_ended = {run.pk: run.ended for run in roots}
        self.children: defaultdict[UUID | None, list[Child]] = defaultdict(list)
        self.events: defaultdict[UUID, list[tuple[str, Data]]] = defaultdict(list)
        self.maps = [run.pk for run in roots if run.kind == "map"]
        self._read_children([run.pk for run in roots if run.kind != "map"])
        self.sums = dict(Map.objects.filter(pk__in=self.maps).values_list("pk", "receipt"))
        types = "tool_call", *TRIES, "tool_result", "network"
        events = Event.objects.filter(run__in=self.has_ended, type__in=types).order_by("run", "pk")
        for run, type, data in events.values_list("run", "type", "data"):
            self.events[run].append((type, data))

    def _read_children(self, roots: list[UUID]) -> None:
        rows = Run.objects.values_list("parent", "pk", "kind", "key", "status", "error", named=True)
        for run in descendants(roots, rows, into_maps=False):  # a map keeps the sum of its children's
            self.children[run.parent].append(
                Child(run.pk, run.key, run.status, run.error and run.error["code"])
            )
            self.maps += [run.pk] if run.kind == "map" else []
            self.has_ended[run.pk] = run.status not in LIVE

    def receipt(self, root: UUID) -> Receipt:
        counts, hosts = self.tally(root)
        lines: dict[str, list[ReceiptLine]] = {part: [] for part in [*HEADINGS, "would_run"]}
        titles = defaultdict(list)
        for kind, title in (call for run in self._tree(root) for call in self._calls(run) if call[1]):
            titles[kind].append(title)
        for (part, tool, effect), count in sorted(counts.items(), key=lambda each: each[0][:2]):
            own = titles[part, tool, effect]
            lines[part].append(ReceiptLine(tool=tool, effect=effect, count=count, titles=own))
        return Receipt(**lines, hosts=sorted(hosts))

    def tally(self, root: UUID) -> Tally:
        tree = list(self._tree(root))
        connections = [data for run in tree for type, data in self.events[run] if type == "network"]
        hosts = {each["host"] for each in connections if "host" in each and "refused" not in each}
        own = Tally(Counter(kind for run in tree for kind, _ in self._calls(run)), hosts)
        return reduce(Tally.plus, (Tally.from_json(self.sums[run]) for run in tree if run in self.sums), own)

    def _tree(self, root: UUID) -> Iterator[UUID]:
        for run in (found := [root]):
            found += [child.id for child in self.children[run]]
            yield run

    def _calls(self, run: UUID) -> Iterator[tuple[tuple[str, str, Any], str]]:
        """Yield the part, tool and effect of each call that has an outcome, and its title if it has one."""
        by_key = {(type, data.get("key")): data for type, data in self.events[run]}
        last_tries = {data.get("key"): type for type, data in self.events[run] if type in TRIES}
        jobs = {child.key: child for child in self.children[run]}
        for call in (data for type, data in self.events[run] if type == "tool_call" and "tool" in data):
            key, effect = call.get("key"), call.get("effect")
            result, is_approved = by_key.get(("tool_result", key)), ("tool_approved", key) in by_key
            outcome = outcome_of(
                call,
                result,
                is_approved=is_approved,
                is_postponed=last_tries.get(key) == "tool_postponed",
                has_ended=self.has_ended[run],
            )
            if key and key in jobs:
                outcome = _outcome_of_job(jobs[key])
            elif outcome == "interrupted" and effect == "read":  # it has changed nothing
                outcome = "failed"
            if outcome in PARTS:
                yield (PARTS[outcome], str(call["tool"]), effect), str(call.get("title", ""))
            if outcome == "recorded" and call.get("granted"):
                yield ("would_run", str(call["tool"]), effect), ""


def _outcome_of_job(job: Child) -> str:
    """A call that starts a command or a sub-agent has done what that job has."""
    if job.status in LIVE:
        return "running"
    return "succeeded" if job.status == "succeeded" else "interrupted" if job.code == "lost" else "failed"
