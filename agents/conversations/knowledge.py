"""The tools, skills and rules that a conversation has found. They are kept where no summary can drop them."""

from collections.abc import Container, Sequence
from typing import TypeVar

from django.db.models import F, Q, QuerySet

from agents.catalog import Tool
from agents.fulltext import rank
from agents.models import Conversation, Rule, Skill
from agents.tools.toolbox import TOOLS_FOUND
from jobs.text.excerpts import head_and_tail

KEPT = {"tools": 64, "skills": 12, "rules": 40}
RULE = (
    "# Rule: {rule.name}\nThe people that you work for have set this. Keep to it.\n{rule.when}: {rule.text}"
)
SKILL = "# Skill: {skill.name}\n{skill.description}\n\n{skill.text}"
SKILLS = "/skills"  # where their folders are, for `read_file` and in the sandbox
FILES_NAMED, SKILLS_FOUND, RULES_FOUND = 50, 2, 5

K = TypeVar("K", Skill, Rule)
T = TypeVar("T")


def load(conversation: Conversation, sent: Container[str] = (), **found: Sequence[str | int]) -> None:
    """Add what was found, dropping the oldest past the limits. The caller holds the guard.

    A tool that is found again, and is no longer among those `sent` for lack of room, counts as new.
    """
    row = Conversation.objects.filter(pk=conversation.pk)
    loaded = row.values_list("loaded", flat=True).get()
    loaded["tools"] = [name for name in loaded.get("tools", []) if name in sent or name not in found["tools"]]
    row.update(loaded={kind: _merged(loaded.get(kind, []), found[kind], most) for kind, most in KEPT.items()})


def _merged(old: list[str | int], found: Sequence[str | int], most: int) -> list[str | int]:
    """Merge in order of first finding, so that finding one again does not change the request."""
    merged = list(dict.fromkeys([*old, *found]))
    dropped = [each for each in merged if each not in found][: max(0, len(merged) - most)]
    return [each for each in merged if each not in dropped][-most:]


def loaded_notes(conversation: Conversation, length: int) -> dict[str, str]:
    """Return the current text of each loaded skill and rule, cutting the longest to fit `length`."""
    loaded, usable = conversation.loaded, Q(owner=conversation.owner_id) | Q(owner=None)
    if not (loaded.get("skills") or loaded.get("rules")):
        return {}
    rules = list(Rule.objects.filter(usable, pk__in=loaded["rules"]).order_by("pk"))
    skills = list(loaded_skills(conversation).prefetch_related("files"))
    texts: list[Skill | Rule] = [*skills, *rules]
    for done, each in enumerate(sorted(texts, key=lambda each: len(each.text))):
        each.text = head_and_tail(each.text, max(100, length // (len(texts) - done)))
        length -= len(each.text)
    return {f"rule {each.name}": RULE.format(rule=each) for each in rules} | {
        f"skill {each.name}": SKILL.format(skill=each) + _folder_of(each) for each in skills
    }


def loaded_skills(conversation: Conversation) -> QuerySet[Skill]:
    usable = Q(owner=conversation.owner_id) | Q(owner=None)
    return Skill.objects.filter(usable, pk__in=conversation.loaded.get("skills", [])).order_by("pk")


def _folder_of(skill: Skill) -> str:
    if not (paths := skill.paths):
        return ""
    named = ", ".join(paths[:FILES_NAMED]) + (" and more" if paths[FILES_NAMED:] else "")
    return f"\n\nIts files are in {SKILLS}/{skill}/, read-only, for the file tools and commands: {named}"


def usable(model: type[K], conversation: Conversation) -> list[K]:
    """Return the owner's skills or rules, and shared ones of other names. A group gets only the shared."""
    owners = Q(owner=None) | Q(owner=None if conversation.in_group else conversation.owner_id)
    rows = model.objects.filter(owners).order_by(F("owner").asc(nulls_first=True), "name")
    return list({row.name: row for row in rows}.values())


def search(
    query: str, tools: list[Tool], skills: list[Skill], rules: list[Rule]
) -> tuple[list[Tool], list[Skill], list[Rule]]:
    def best(items: Sequence[T], texts: list[tuple[str, str]], count: int) -> list[T]:
        return [items[position] for position in rank(texts, query, count)]

    named = [each for each in tools if each.name in query.replace(",", " ").split()]
    ranked = best(tools, [(each.references[0], each.description) for each in tools], TOOLS_FOUND)
    found = list({each.name: each for each in [*named, *ranked]}.values())[: max(TOOLS_FOUND, len(named))]
    names = {name for each in found for name in (each.name, *each.references)} - {"*"}
    chosen = best(skills, [(f"{each.name} {each.description}", each.text) for each in skills], SKILLS_FOUND)
    chosen += [each for each in skills if names & set(each.tools) and each not in chosen]
    return (
        found,
        chosen,
        best(rules, [(f"{each.name} {each.when}", each.text) for each in rules], RULES_FOUND),
    )


def load_for(conversation: Conversation, request: str) -> None:
    """For an agent that cannot search: load the skills and rules that fit what it has been asked."""
    skills, rules = usable(Skill, conversation), usable(Rule, conversation)
    _, skills, rules = search(request, [], skills, rules) if skills or rules else ([], [], [])
    if skills or rules:
        load(conversation, tools=[], skills=[each.pk for each in skills], rules=[each.pk for each in rules])
