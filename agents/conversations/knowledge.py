"""The tools, skills and rules that a conversation has found. They are kept where no summary can drop them."""

from collections.abc import Sequence

from django.db.models import Q

from agents.models import Conversation, Rule, Skill
from agents.prompts import render
from jobs.text.excerpts import head_and_tail

KEPT = {"tools": 64, "skills": 12, "rules": 40}


def load(conversation: Conversation, **found: Sequence[str | int]) -> None:
    """Add what was found, dropping the oldest past the limits. The caller holds the guard."""
    row = Conversation.objects.filter(pk=conversation.pk)
    loaded = row.values_list("loaded", flat=True).get()
    row.update(loaded={kind: _merged(loaded.get(kind, []), found[kind], most) for kind, most in KEPT.items()})


def _merged(old: list[str | int], found: Sequence[str | int], most: int) -> list[str | int]:
    """Merge in order of first finding, so that finding one again does not change the request."""
    merged = list(dict.fromkeys([*old, *found]))
    dropped = [each for each in merged if each not in found][: max(0, len(merged) - most)]
    return [each for each in merged if each not in dropped][-most:]


def loaded_text(conversation: Conversation, length: int) -> str:
    """Render the current text of the loaded skills and rules, cutting the longest to fit `length`."""
    loaded, usable = conversation.loaded, Q(owner=conversation.owner_id) | Q(owner=None)
    if not (loaded.get("skills") or loaded.get("rules")):
        return ""
    rules = list(Rule.objects.filter(usable, pk__in=loaded["rules"]).order_by("pk"))
    skills = list(Skill.objects.filter(usable, pk__in=loaded["skills"]).order_by("pk"))
    texts: list[Skill | Rule] = [*skills, *rules]
    for done, each in enumerate(sorted(texts, key=lambda each: len(each.text))):
        each.text = head_and_tail(each.text, max(100, length // (len(texts) - done)))
        length -= len(each.text)
    return render("knowledge", skills=skills, rules=rules)
