"""Which of a run's tools go with its first request. The model is told of the others, and can load them."""

import shutil
from collections.abc import Sequence
from functools import cache

from agents.catalog import Tool
from agents.models import Agent
from jobs import extras
from jobs.conf import conf

# Of those that "*" gives, and the default agent's. The rest are seldom needed, or not before something else.
COMMON = {
    *("read_file", "write_file", "edit_file", "list_files", "search_files", "run_command", "run_script"),
    *("web_search", "web_fetch", "research", "delegate", "ask_user"),
}
COMMON_IN_A_CHAT = COMMON | {"remember", "recall", "update_todos", "schedule_task"}
BESIDE_THE_WILDCARD = {"schedule_task", "change_task", "run_task", "delete_task", "save_skill"}
WORTH_FINDING = 800  # characters. Fewer cost less than the means of finding them
BROWSER = ("browser_open", "browser_click", "browser_type", "browser_screenshot")
EXTRAS = {"chart": "charts", "pdf": "pdf", "visual": "visual"} | dict.fromkeys(("demo", *BROWSER), "browser")
# For the names that do not speak for themselves.
HINTS = {
    "chart": "of a CSV or xlsx",
    "demo": "an interactive page",
    "forget": "a memory",
    "map_rows": "an agent for each row",
    "pdf": "ask about one",
    "recall": "memories and earlier chats",
    "visual": "draw a diagram or picture",
}


def first_choice(tools: Sequence[Tool], agent: Agent, is_chat: bool, usual: Sequence[str] | None) -> set[str]:
    """`usual` are those that earlier runs of the same work have used, if there have been enough."""
    if usual is None:
        named, common = set(agent.references), COMMON_IN_A_CHAT if is_chat else COMMON
        unasked = {tool.name for tool in tools if tool.in_wildcard} - named
        unasked |= BESIDE_THE_WILDCARD if "*" in named else set()
        left = [tool for tool in tools if tool.name in unasked and tool.name not in common]
    else:
        left = [tool for tool in tools if tool.listed and tool.name not in usual]
    names = {tool.name for tool in tools}
    return names - {tool.name for tool in left} if sum(tool.size for tool in left) > WORTH_FINDING else names


def not_set_up(can_search: bool) -> set[str]:
    """Return the tools that could only fail here. A call of one is still told what is missing."""
    has_sandbox = conf.sandbox == "none" or _has_bubblewrap()
    works = {"web_search": can_search, "run_command": has_sandbox}
    return _not_installed() | {name for name, does in works.items() if not does}


@cache
def _not_installed() -> set[str]:
    return {name for name, extra in EXTRAS.items() if extras.missing(extra)}


@cache
def _has_bubblewrap() -> bool:
    return bool(shutil.which("bwrap"))
