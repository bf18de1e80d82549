"""The tool that finds skills, rules and other tools."""

import asyncio

from django.utils.text import Truncator

from agents.conversations.knowledge import load, search, usable
from agents.models import Rule, Skill
from agents.tools.registry import Call, tool
from jobs.schemas import Text
from jobs.worker import database


@tool(effect="read", impersonal=True, exposes=False, activity="Looking up {query}")
async def search_knowledge(call: Call, query: Text) -> str:
    """Find tools, skills and playbook rules by a few key words. What is found is yours from then on."""
    tools = [each for each in call.toolbox.tools.values() if each.listed and each.name != "search_knowledge"]
    skills, rules = await database.query(
        lambda: (usable(Skill, call.conversation), usable(Rule, call.conversation))
    )
    tools, skills, rules = await asyncio.to_thread(search, query, tools, skills, rules)
    found = {"skills": [each.pk for each in skills], "rules": [each.pk for each in rules]}
    sent = {each.name for each in call.toolbox.late(call.conversation.loaded.get("tools", []))}
    await call.attempt.write(load, call.conversation, sent, tools=[each.name for each in tools], **found)
    lines = [
        *(f"tool {each.name}: {_brief(each.description)}" for each in tools),
        *(f"skill {each.name}: {_brief(each.description)}" for each in skills),
        *(f"rule {each.name}: {_brief(each.when)}" for each in rules),
    ]
    if not lines:
        return "Nothing was found. Try other words."
    return "\n".join(["The tools can be called now, and the skills and rules follow.", *lines])


def _brief(text: str) -> str:
    return Truncator(" ".join(text.split())).chars(200)
