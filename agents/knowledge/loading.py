"""What a conversation has found stays with it: in its instructions, where no summary can drop it."""

from collections.abc import Sequence

from django.db.models import Q

from agents.models import Conversation, Rule, Skill
from agents.prompts import render
from jobs.text import head_and_tail

KEPT = {"tools": 64, "skills": 12, "rules": 40}


def load(conversation: Conversation, **found: Sequence[str | int]) -> None:
    """The caller holds the guard. Past the limits, what was found first goes."""
    row = Conversation.objects.filter(pk=conversation.pk)
    loaded = row.values_list("loaded", flat=True).get()
    row.update(
        loaded={
            kind: list(dict.fromkeys([*loaded.get(kind, []), *found[kind]]))[-most:]
            for kind, most in KEPT.items()
        }
    )


def loaded_text(conversation: Conversation, length: int) -> str:
    """Read afresh, so that an edit counts. The skills share what room the rules leave."""
    loaded, usable = conversation.loaded, Q(owner=conversation.owner_id) | Q(owner=None)
    if not (loaded.get("skills") or loaded.get("rules")):
        return ""
    rules = list(Rule.objects.filter(usable, pk__in=loaded["rules"]).order_by("pk"))
    skills = list(Skill.objects.filter(usable, pk__in=loaded["skills"]).order_by("pk"))
    room = length - sum(len(rule.text) for rule in rules)
    for left, skill in enumerate(sorted(skills, key=lambda each: len(each.text))):
        skill.text = head_and_tail(skill.text, max(200, room // (len(skills) - left)))
        room -= len(skill.text)
    return render("knowledge", skills=skills, rules=rules)
