"""Finding the narrowest conditions that cover many of a tool's approved calls, and none of its refused ones.

Any value may be a recipient or a host, so each is held to those that were approved, and no other key is
allowed. Only the few sorts of value that `_widened` lists may vary, so a tool that is not known here is safe.
"""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from agents.catalog import service_reference
from agents.schemas import validator_for
from agents.tools.conditions import ADDRESSING, DATE, Condition, Conditions, is_nameable

ENOUGH = 3  # approvals for a suggestion, and different values for an argument to vary
FEW, MAX_CHOICES, MAX_VALUES, MAX_SIZE, MAX_TRIED = 5, 20, 30, 4_000, 100
LENGTHS = (200, 500, 1_000, 2_000, 5_000, 10_000, 20_000)

# Things that are numbered, and are neither people nor places to send to.
RECORDS = (
    "(?:issue|ticket|pull|pull_request|merge_request|pr|task|todo|card|item|order|case|incident|alert|bug"
    "|note|comment|review|document|page|article|post|product|record|row|job|build)"
)
RECORD_NUMBER = re.compile(rf"{RECORDS}_?(?:id|iid|number)", re.IGNORECASE)
NUMBERED_STEP = re.compile(rf"(/{RECORDS}s?/)[0-9]+(?=/|\.json$|$)")
SENDING = re.compile("send|repl[yi]|forward|share|invit|mail|sms|messag|notif|transfer|pay", re.IGNORECASE)
WRAPPER = re.compile(rf"body|data|fields|attributes|input|message|event|{RECORDS}")
PROSE = (
    "body",
    "text",
    "content",
    "message",
    "comment",
    "note",
    "subject",
    "title",
    "summary",
    "description",
)
OWN_MESSAGES = (("mail", "move"), ("mail", "flag"))  # a reply's `id` chooses its recipient, and theirs do not

Path = tuple[str, ...]
Values = dict[Path, str]  # a call's, as JSON
Shape = tuple[tuple[Path, str, str], ...]  # for each value: its path, a test, and what is the same in all


@dataclass(frozen=True)
class Found:
    conditions: Conditions
    covered: list[int]  # places among the approved calls


def narrowest(
    tool: str, approved: Sequence[dict[str, Any]], refused: Sequence[dict[str, Any]]
) -> list[Found]:
    """Return conditions that each cover ENOUGH calls which no earlier ones do, the most useful first."""
    calls, bad = [dict(_values_in(each)) for each in approved], [dict(_values_in(each)) for each in refused]
    left = {at for at, call in enumerate(calls) if len(call) <= MAX_VALUES and () not in call}
    found = []

    def covers_refusal(conditions: list[Condition]) -> bool:
        return any(map(_matcher(conditions), bad))

    for family in _families(tool, {at: calls[at] for at in sorted(left)})[:MAX_TRIED]:
        members = {shape: rest for shape, own in family.items() if (rest := sorted(left.intersection(own)))}
        members = {
            shape: own for shape, own in members.items() if not covers_refusal(_narrowed({shape: own}, calls))
        }
        if _size(members) < ENOUGH or covers_refusal(conditions := _narrowed(members, calls)):
            continue
        if len(json.dumps(conditions)) <= MAX_SIZE:
            fits = _matcher(conditions)
            found.append(Found(Conditions(conditions, True), [at for at in sorted(left) if fits(calls[at])]))
            left.difference_update(found[-1].covered)
    return found


def _values_in(value: Any, path: Path = ()) -> Iterator[tuple[Path, str]]:
    """A list is one value, so that two which were approved apart are never combined."""
    if isinstance(value, dict) and (value or not path) and all(map(is_nameable, value)):
        for name in sorted(value):
            yield from _values_in(value[name], (*path, name))
    else:
        yield path, json.dumps(_as_compared(value), sort_keys=True)


def _as_compared(value: Any) -> Any:
    """To JSON Schema, 1.0 is 1."""
    if isinstance(value, dict):
        return {name: _as_compared(each) for name, each in value.items()}
    if isinstance(value, list):
        return list(map(_as_compared, value))
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _widened(verb: tuple[str, str], path: Path, text: str) -> tuple[str, str]:
    """Return the loosest test that a value may be given, and the template for that test."""
    *wrappers, name = path
    value = json.loads(text)
    if not all(map(WRAPPER.fullmatch, wrappers)):
        return "is", text
    if RECORD_NUMBER.fullmatch(name) and not SENDING.search(verb[1]) and re.fullmatch(r'"?[0-9]+"?', text):
        return ("like", "{number}") if isinstance(value, str) else ("whole", "")
    if not isinstance(value, str):
        return "is", text
    if verb[0] == "http" and path == ("path",) and not (set("{?") & set(value) or SENDING.search(value)):
        template = NUMBERED_STEP.sub(r"\1{number}", value)
        return ("is", text) if template == value else ("like", template)
    if (
        verb == ("git", "push")
        and name == "branch"
        and (found := re.fullmatch(r"(?a)([\w/-]+/)?[\w.-]+", value))
    ):
        return "like", f"{found[1] or ''}{{word}}"
    if verb in OWN_MESSAGES and name == "id":
        return "text", ""
    if re.search(DATE, value):
        return "date", ""
    # One word could be the name of a channel or a queue, whatever its argument is called.
    if name in PROSE and " " in value and len(value) <= LENGTHS[-1] and not re.search(ADDRESSING, value):
        return "prose", ""
    return "is", text


def _families(tool: str, calls: dict[int, Values]) -> list[dict[Shape, list[int]]]:
    """Group the calls by shape, and the shapes that differ in one fixed value. The largest come first."""
    service = service_reference(tool)
    verb = (service.kind, service.verb.tool.name) if service else ("", tool.rpartition("/")[2])
    widened = cache(lambda path, text: _widened(verb, path, text))
    shapes: defaultdict[Shape, list[int]] = defaultdict(list)
    for at, call in calls.items():
        exact = tuple((path, "is", text) for path, text in call.items())
        for shape in dict.fromkeys(
            [exact, tuple((path, *widened(path, text)) for path, text in call.items())]
        ):
            shapes[shape].append(at)
    kin: defaultdict[object, dict[Shape, list[int]]] = defaultdict(dict)
    for shape, own in shapes.items():
        for at, (path, test, _) in enumerate(shape):
            if test == "is":
                kin[shape[:at], path, shape[at + 1 :]][shape] = own
    alone = [{shape: own} for shape, own in shapes.items() if len(own) >= ENOUGH]
    together = [_recurring(each) for each in kin.values() if len(each) > 1]
    return sorted(alone + [each for each in together if len(each) > 1], key=_size, reverse=True)


def _recurring(family: dict[Shape, list[int]]) -> dict[Shape, list[int]]:
    """A list of values that each came once, such as ids, would cover no later call."""
    commonest = dict(sorted(family.items(), key=lambda each: -len(each[1]))[:MAX_CHOICES])
    is_habit = _size(commonest) >= 2 * len(commonest)
    return {shape: own for shape, own in commonest.items() if is_habit or len(own) > 1}


def _size(family: dict[Shape, list[int]]) -> int:
    return sum(map(len, family.values()))


def _narrowed(family: dict[Shape, list[int]], calls: Sequence[Values]) -> list[Condition]:
    own, conditions = [calls[at] for each in family.values() for at in each], []
    for path, test, template in next(iter(family)):
        values = list(map(json.loads, sorted({call[path] for call in own})))
        if len(values) == 1:
            conditions.append(Condition(path, "is", values[0]))
        elif test == "is" or len(values) < ENOUGH or len(values) <= min(FEW, len(own) / 2):
            conditions.append(Condition(path, "one_of", values))
        elif test == "prose":
            longest = max(map(len, values))
            conditions.append(Condition(path, test, next(each for each in LENGTHS if each >= longest)))
        else:
            conditions.append(Condition(path, test, _filled_in(template, values) if template else None))
    return conditions


def _filled_in(template: str, values: list[str]) -> str:
    """A step of a path stays as it is where it never varied."""
    steps = zip(template.split("/"), zip(*(each.split("/") for each in values), strict=True), strict=True)
    return "/".join(seen[0] if len(set(seen)) == 1 else blank for blank, seen in steps)


def _matcher(conditions: list[Condition]) -> Callable[[Values], bool]:
    """The verdict of the conditions' schema, much sooner. No user wrote a pattern in them."""
    paths, choices, others = {each.path for each in conditions}, {}, {}
    for each in conditions:
        if each.test in ("is", "one_of"):
            values = each.value if each.test == "one_of" else [each.value]
            choices[each.path] = {json.dumps(value, sort_keys=True) for value in values}
        else:
            others[each.path] = validator_for({})(each.schema)
    return lambda call: (
        call.keys() == paths
        and all(call[path] in allowed for path, allowed in choices.items())
        and all(validator.is_valid(json.loads(call[path])) for path, validator in others.items())
    )
