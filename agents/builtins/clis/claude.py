"""Claude Code: its command line, and how to read its stream of events."""

from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal

from agents.builtins.clis.transcript import NAME_LENGTH, TEXT_LENGTH, Cli, Json, Transcript, tokens
from agents.llm.prices import cost_of
from agents.llm.tokens import BYTES_A_TOKEN
from agents.llm.types import Endpoint
from agents.models.connection import MAKERS
from jobs.models.budget import Usage

# The tools are listed because the user's settings may allow a shell, which can write.
READING = ["--permission-mode", "dontAsk", "--tools", "Read,Glob,Grep,WebFetch,WebSearch"]
READING += ["--allowedTools", "WebFetch,WebSearch"]  # or `dontAsk` would deny them
EDITING = ["--permission-mode", "acceptEdits"]


def arguments(edit: bool, extra: Sequence[str]) -> list[str]:
    return [
        "-p",
        *(EDITING if edit else READING),
        "--output-format",
        "stream-json",
        "--verbose",
        *extra,
    ]


def read(transcript: Transcript, event: Json) -> None:
    match event:
        case {"type": "system", "subtype": "init", "model": str(model)}:
            transcript.name_model(model)
        case {"type": "assistant", "message": {"model": "<synthetic>"}}:
            pass  # an error dressed as a reply, which the result repeats
        case {"type": "assistant", "message": {"content": list(blocks)} as message}:
            _count(transcript, message)
            _read_reply(transcript, blocks, message.get("model"), not event.get("parent_tool_use_id"))
        case {"type": "user", "message": {"content": list(blocks)}}:
            _read_answers(transcript, blocks)
        case {"type": "result"}:
            _conclude(transcript, event)


def _read_reply(transcript: Transcript, blocks: list[object], model: object, is_main_agent: bool) -> None:
    if is_main_agent and isinstance(model, str):
        transcript.name_model(model)
    for block in blocks:
        match block:
            case {"type": "text", "text": str(text)} if is_main_agent:
                transcript.say(text)
            case {"type": "tool_use", "id": str(key), "name": str(tool)}:
                transcript.call(key, tool)


def _read_answers(transcript: Transcript, blocks: list[object]) -> None:
    for block in blocks:
        match block:
            case {"type": "tool_result", "tool_use_id": str(key), **rest}:
                transcript.answer(key, ok=not rest.get("is_error"))


def _count(transcript: Transcript, message: Json) -> None:
    """Each block of a message comes as an event of its own, which repeats the message's usage.

    The cost is reported only at the end, so until then it is estimated. So is the output, for that purpose,
    since a message's count of it dates from its first token.
    """
    usage, written = Usage(), len(str(message["content"])) // BYTES_A_TOKEN
    if (key := str(message.get("id"))[:100]) not in transcript.counted:
        transcript.counted.append(key)
        usage = _message_usage(message.get("usage"))
    cost = _listed_cost(replace(usage, output_tokens=max(usage.output_tokens, written)), message.get("model"))
    transcript.usage = _sum([transcript.usage, usage], (transcript.usage.cost or 0) + cost)


def _listed_cost(usage: Usage, model: object) -> Decimal:
    """A model that the price list lacks is priced as Anthropic's usual one."""
    url, usual = MAKERS["anthropic"]
    costs = (cost_of(usage, Endpoint("claude", url, name, "")) for name in (str(model)[:NAME_LENGTH], usual))
    return round(next(filter(None, costs), Decimal(0)), 9)


def _conclude(transcript: Transcript, event: Json) -> None:
    transcript.usage = _total(event, transcript.usage)
    transcript.succeeded = not event.get("is_error") and event.get("subtype", "success") == "success"
    match event:
        case {"result": str(text)} if transcript.succeeded:
            transcript.text = transcript.clean(text, TEXT_LENGTH)
        case {"result": str(error)} | {"errors": [str(error), *_]} | {"subtype": str(error)}:
            transcript.complain("" if transcript.succeeded else error)


def _total(event: Json, so_far: Usage) -> Usage:
    """`modelUsage` includes sub-agents, which `usage` leaves out."""
    cost = event.get("total_cost_usd")
    dollars = Decimal(f"{cost:.9f}") if isinstance(cost, int | float) and 0 < cost < 10**6 else so_far.cost
    match event:
        case {"modelUsage": dict(models)} if models:
            return _sum([_model_usage(each) for each in models.values()], dollars)
        case {"usage": counts} if _message_usage(counts) != Usage():
            return _sum([_message_usage(counts)], dollars)
    return _sum([so_far], dollars)


def _message_usage(counts: object) -> Usage:
    read = tokens(counts, "input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
    cached, written = tokens(counts, "cache_read_input_tokens"), tokens(counts, "cache_creation_input_tokens")
    return Usage(read, tokens(counts, "output_tokens"), cached, cache_write_tokens=written)


def _model_usage(counts: object) -> Usage:
    read = tokens(counts, "inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
    return Usage(read, tokens(counts, "outputTokens"), tokens(counts, "cacheReadInputTokens"))


def _sum(usages: list[Usage], cost: Decimal | None) -> Usage:
    return Usage(
        sum(each.input_tokens for each in usages),
        sum(each.output_tokens for each in usages),
        sum(each.cached_tokens for each in usages),
        cost,
    )


CLI = Cli("claude", "@anthropic-ai/claude-code", arguments, read, ("CLAUDE_CONFIG_DIR",), reports_cost=True)
