"""The note on a waiting proposal, of what else has lately been proposed for the same thing."""

import re
from collections import defaultdict
from collections.abc import Iterable
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.utils import timezone
from django.utils.text import Truncator

from agents.models import Question
from agents.models.question import PROPOSAL_LIFE
from agents.proposals.outcomes import outcome_of
from agents.proposals.plans import IDENTIFIER, Change, runs_of
from agents.tools.titles import shown

REFUSAL_LIFE = timedelta(days=30)  # for which a refusal is brought up
MOST_READ, MOST_NAMED, REASON_LENGTH = 500, 2, 300
VERSION = re.compile(r"/(v|api/)[0-9][0-9.]*((alpha|beta)[0-9]*)?(?=/)")  # whose digits are no id
STATES = {
    "waiting": "is waiting too",
    "held": "is waiting too",
    "approved": "has been approved",
    "done": "has been carried out",
}


def update_notes(guard: UUID, changed: Iterable[Question]) -> None:
    """Write the notes afresh for the things that these proposals change. The caller holds the guard."""
    recent = Question.objects.filter(guard=guard, changed_at__gt=timezone.now() - REFUSAL_LIFE)
    rows = recent.order_by("-changed_at").values_list("pk", "tool", "arguments", "digest")[:MOST_READ]
    by_thing = defaultdict(list)
    for pk, tool, arguments, digest in rows:
        by_thing[_thing(tool, arguments, digest)].append(pk)
    for thing in {_thing(each.tool, each.arguments, each.digest) for each in changed}:
        if len(by_thing[thing]) < 2:
            continue
        found = Question.objects.filter(pk__in=by_thing[thing]).select_related("run", "action")
        alike = found.defer("pin", "run__result", "run__context").order_by("-created_at")
        states = {each: outcome.state for each in alike if (outcome := outcome_of(each))}
        for each in (each for each in states if states[each] in ("waiting", "held")):
            why_held = each.note.splitlines()[:1] if each.is_held else []
            if (note := "\n".join([*why_held, *_sentences(each, states)])) != each.note:
                Question.objects.filter(pk=each.pk).update(note=note)


def _thing(tool: str, arguments: dict[str, Any] | None, digest: str) -> tuple[str, ...]:
    """A call that does not say what it changes goes by its ids, or else is like only an equal call."""
    change = Change(tool, arguments or {})
    if len(change.thing) > bool(change.service):
        # A POST to /tickets makes a new thing each time, unlike one to /tickets/7/comments.
        path = VERSION.sub("", "/".join(["", *change.thing[1:]]))
        is_new = change.arguments.get("method") == "POST" and not any(map(str.isdigit, path))
        return (digest,) if is_new else tuple(change.thing)
    ids = sorted(f"{name}={value}" for name, value in change.arguments.items() if IDENTIFIER.search(name))
    return (tool, *ids) if ids else (digest,)


def _sentences(proposal: Question, states: dict[Question, Any]) -> list[str]:
    """Changes that one run made to one thing are steps of a plan, and need no word."""
    whose, lately = (proposal.run.principal_id, proposal.run.subject), timezone.now() - PROPOSAL_LIFE
    others = [each for each in states if (each.run.principal_id, each.run.subject) == whose]
    rivals = [
        each
        for each in others
        if states[each] in STATES
        and (each.changed_at or lately) > lately
        and not runs_of(each) & runs_of(proposal)
    ]
    sentences = [
        f"Another change to the same thing {STATES[states[each]]}: {_named(each, proposal)}"
        for each in rivals[:MOST_NAMED]
    ]
    sentences += [f"And {len(rivals) - MOST_NAMED} more."] * (len(rivals) > MOST_NAMED)
    last = max(
        (each for each in others if each.answered_at),
        key=lambda each: each.answered_at or lately,
        default=None,
    )
    if last and not last.approved:
        what = "this very call" if last.digest == proposal.digest else "a change to the same thing"
        said = f", and said: {Truncator(last.answer).chars(REASON_LENGTH)}" if last.answer else "."
        sentences.append(f"{last.answered_by} refused {what} on {last.answered_at:%Y-%m-%d}{said}")
    return sentences


def _named(other: Question, proposal: Question) -> str:
    """The note goes to the proposal's model too, which an exposed model's words must not reach unmarked."""
    return shown(other).title if proposal.exposed or not other.exposed else f"a call of {other.tool}"
