"""The `prompt` job: a task's prompt, written from what its owner wants."""

import re
from functools import partial

from django.contrib.auth.models import User
from pydantic import Field

from agents.builtins.writing.drafts import Cli, Order, Review, Wish, Written, bare_prose, require_right, write
from agents.catalog import TOOLS, service_reference
from agents.models.agent import DEFAULT
from agents.models.search import search_provider
from agents.prompts import render
from agents.runtime.job import TASK_TOOLS
from agents.runtime.opening import find_agent
from agents.tools.rights import Rights
from jobs.registry import job
from jobs.schemas import Schema
from jobs.text.excerpts import head_and_tail
from jobs.worker.attempt import Attempt
from jobs.worker.database import query

FEWEST_WORDS, MOST_WORDS = 80, 250
# Chinese, Japanese and Thai put no spaces between words.
WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]{1,2}|[\u0e00-\u0e7f]{1,5}|[^\s\u3040-\u9fff\u0e00-\u0e7f]+")
# In backticks or quotes, or a word that is an address, a path, a name from code or a figure.
SPECIFIC = re.compile(r"`([^`\n]+)`|[\"“]([^\"”\n]+)[\"”]|(?<!\S)(\S*?(?:\w[./@_]\w|[#@]\w|\d)\S*)")
LIST_NUMBER = re.compile(r"^\s*\d+[.)]\s", re.MULTILINE)
PLACEHOLDER = re.compile(r"\[(?:insert|your|add|enter)\b[^\]\n]*\](?!\()|\{\{[^}\n]*\}\}", re.IGNORECASE)


class PromptInput(Schema):
    wish: Wish
    draft: str | None = Field(default=None, max_length=20_000, description="Its specifics are kept.")
    agent: str = Field(default=DEFAULT, description="The agent that will be given the prompt.")
    cli: Cli = None


def check_input(principal: User, input: PromptInput) -> None:
    require_right(principal, input.cli)
    find_agent(principal, input.agent)


@job("prompt", resumable=True, spends=True, timeout=3600, exposes=False, check=check_input)
async def write_prompt(attempt: Attempt, input: PromptInput) -> Written:
    return await write(attempt, await query(lambda: _order(attempt.run.principal, input)))


def _order(principal: User, input: PromptInput) -> Order:
    agent = find_agent(principal, input.agent)
    rights = Rights(principal, [agent], attended=False)
    useless = {"ask_user"} | (set() if search_provider() else {"web_search"})
    names = [name for name, tool in TOOLS.items() if tool.listed and rights.allows(tool)]
    names = sorted({*names, *TASK_TOOLS} - useless)
    instructions = render(
        "write_prompt",
        fewest=FEWEST_WORDS,
        most=MOST_WORDS,
        tools=[(name, TOOLS[name].description.partition("\n")[0]) for name in names],
        remote=[name for name in agent.references if "/" in name or service_reference(name)],
        standing=head_and_tail(agent.instructions, 4000),
    )
    request = render("wish", wish=input.wish.strip(), parts=[("draft", input.draft)])
    return Order(instructions, request, partial(review, input, names), input.cli)


def review(input: PromptInput, tools: list[str], reply: str) -> Review:
    text = bare_prose(reply)
    given = f"{input.wish}\n{input.draft or ''}"
    faults: list[str] = []
    doubts: list[str] = []
    words = sum(any(map(str.isalnum, word)) for word in WORD.findall(text))
    if not FEWEST_WORDS <= words <= MOST_WORDS:
        faults.append(f"It has {words} words, and must have {FEWEST_WORDS} to {MOST_WORDS}.")
    # A name such as `research` is also a word.
    lacking = [name for name in TOOLS if "_" in name and name not in tools and _holds(text, name)]
    if lacking:
        (doubts if all(name in given for name in lacking) else faults).append(
            f"It names tools that the agent does not have: {', '.join(lacking)}."
        )
    if blanks := [each for each in PLACEHOLDER.findall(text) if each not in given]:
        faults.append(f"Nobody will fill in {', '.join(blanks)}.")
    if lost := [each for each in _specifics(input.draft or "") if not _holds(text, each)]:
        doubts.append(f"Unless the wish does away with them, keep these of the draft: {', '.join(lost[:20])}")
    return Review(text, faults, doubts)


def _specifics(draft: str) -> list[str]:
    found = (
        "".join(groups).strip(".,;:!?()[]<>*'") for groups in SPECIFIC.findall(LIST_NUMBER.sub("", draft))
    )
    return [each for each in dict.fromkeys(found) if each.lower() not in ("", "e.g", "i.e")]


def _holds(text: str, part: str) -> bool:
    return bool(re.search(rf"(?<![a-z0-9_]){re.escape(part)}(?![a-z0-9_])", text, re.IGNORECASE))
