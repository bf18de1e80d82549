"""Which of a run's tools go with its first request. The model is told of the others, and can load them."""

import shutil
from collections.abc import Sequence
from functools import cache

from agents.catalog import Tool
from agents.models import Agent, Conversation
from jobs import extras
from jobs.conf import conf
from jobs.models import Run

# Of those that "*" gives, and the default agent's. The rest are seldom needed, or not before something else.
COMMON = {
    *("read_file", "write_file", "edit_file", "list_files", "search_files", "run_command", "run_script"),
    *("web_search", "web_fetch", "research", "delegate", "ask_user"),
}
COMMON_IN_A_CHAT = COMMON | {"remember", "recall", "update_todos", "schedule_task"}
# An unattended agent that has services or servers works mostly in those, and keeps nobody waiting.
FOR_OTHERS_TO_DO = {"research", "delegate"}
FOR_WORK_ON_FILES = {"edit_file", "list_files", "search_files"}
AWAIT = "await_proposals"
BESIDE_THE_WILDCARD = {"schedule_task", "change_task", "run_task", "delete_task", "save_skill"}
WORTH_FINDING = 800  # characters. Fewer cost less than the means of finding them
BROWSER = ("browser_open", "browser_click", "browser_type", "browser_screenshot")
# Each of these is of use only after another, which loads it or names it. So the prompt need not.
COMES_AFTER = dict.fromkeys(BROWSER[1:], BROWSER[0])
EXTRAS = {"chart": "charts", "pdf": "pdf", "visual": "visual"} | dict.fromkeys(("demo", *BROWSER), "browser")
# For the names that do not speak for themselves.
HINTS = {
    "abort_job": "or command",
    "chart": "of a CSV or xlsx",
    "delegate": "to another agent",
    "demo": "an interactive page",
    "forget": "a memory",
    "map_rows": "an agent for each row",
    "pdf": "ask about one",
    "recall": "also earlier chats",
    "visual": "a diagram or picture",
}


def first_choice(tools: Sequence[Tool], agent: Agent, run: Run, conversation: Conversation) -> set[str]:
    """The conversation's `usual_tools` are those that earlier runs of the same work have used."""
    if (usual := conversation.usual_tools) is None:
        named, common = set(agent.references), _common(tools, agent, run, conversation)
        unasked = {tool.name for tool in tools if tool.in_wildcard} - named
        unasked |= BESIDE_THE_WILDCARD if "*" in named else set()
        left = [tool for tool in tools if tool.name in unasked and tool.name not in common]
    else:
        left = [tool for tool in tools if tool.listed and tool.name not in usual]
    names = {tool.name for tool in tools}
    if sum(tool.size for tool in left) <= WORTH_FINDING:
        return names
    names -= {tool.name for tool in left}
    may_propose = any(
        tool.name in names and (not tool.is_harmless or tool.name == "delegate") for tool in tools
    )
    return names if may_propose or AWAIT in (usual or ()) else names - {AWAIT}


def _common(tools: Sequence[Tool], agent: Agent, run: Run, conversation: Conversation) -> set[str]:
    if conversation.is_chat:
        return COMMON_IN_A_CHAT
    if not (agent.services or agent.servers):
        return COMMON
    common = COMMON - FOR_OTHERS_TO_DO
    checks_out = any(
        each.effect == "local" and each.files == "write" for each in tools if not each.in_wildcard
    )
    if checks_out or agent.collections or _may_begin_with_files(run, conversation):
        return common
    # With no files and no network a command can only compute, which a script does too.
    has_network = agent.sandbox_network or agent.sandbox_registries or conf.sandbox == "none"
    return common - FOR_WORK_ON_FILES - (set() if has_network else {"run_command"})


def _may_begin_with_files(run: Run, conversation: Conversation) -> bool:
    """Not by a look at the disk, since a run that resumes must choose the same."""
    is_shared = conversation.workspace != run.pk or run.thread or (run.task and run.task.keep_workspace)
    return bool(is_shared) or any("files" in item for item in run.context.get("items", ()))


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
