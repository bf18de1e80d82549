"""The tool that finds skills, rules and other tools."""

import asyncio

from agents.catalog import Tool
from agents.conversations.knowledge import load, search, usable
from agents.models import Rule, Skill
from agents.tools.choice import BROWSER
from agents.tools.registry import Call, tool
from agents.tools.toolbox import FINDER, Toolbox
from jobs.schemas import Text
from jobs.worker import database


@tool(effect="read", impersonal=True, exposes=False, activity="Looking up {query}")
async def search_knowledge(call: Call, query: Text) -> str:
    """Load tools, skills and rules, by name or key words."""
    toolbox = call.toolbox
    tools = [each for each in toolbox.tools.values() if each.listed and each.name != FINDER]
    skills, rules = await database.query(
        lambda: (usable(Skill, call.conversation), usable(Rule, call.conversation))
    )
    tools, skills, rules = await asyncio.to_thread(search, query, tools, skills, rules)
    wanted = _wanted(toolbox, query, tools, skills, bool(skills or rules))
    sent = {each.name for each in toolbox.late(call.conversation.loaded.get("tools", []))}
    unsent = {each.name for each in toolbox.unsent}
    loaded = [name for name in wanted if name in unsent]
    found = {"skills": [each.pk for each in skills], "rules": [each.pk for each in rules]}
    await call.attempt.write(load, call.conversation, sent, tools=loaded, **found)
    said = {
        "You can now call": loaded,
        "You already have": [name for name in wanted if name not in (*unsent, *toolbox.not_set_up)],
        "Not set up here": [name for name in wanted if name in toolbox.not_set_up],
        "These skills follow": [each.name for each in skills],
        "These rules follow": [each.name for each in rules],
    }
    lines = [f"{heading}: {', '.join(names)}." for heading, names in said.items() if names]
    return "\n".join(lines) or "Nothing was found. Try other words."


def _wanted(
    toolbox: Toolbox, query: str, found: list[Tool], skills: list[Skill], has_more: bool
) -> list[str]:
    """Each tool is paid for in every later request, so near matches count only if nothing else does."""
    words = query.replace(",", " ").split()
    names = [word for word in words if word in toolbox.tools]
    is_answered = len(names) == len(words) or (has_more and not toolbox.is_large)
    names += [] if is_answered else [each.name for each in found]
    of_skills = {toolbox.offered(name) for skill in skills for name in skill.tools}
    names += [each.name for each in toolbox.unsent if each.references[0] in of_skills]
    names += [name for name in BROWSER if name in toolbox.tools] if set(names) & set(BROWSER) else []
    return list(dict.fromkeys(map(toolbox.offered, names)))
