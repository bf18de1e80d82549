"""A run's spans, by OpenTelemetry's conventions for generative AI: its own, and one for each call."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from agents.catalog import takes_messages
from agents.models import Message
from agents.models.agent import DEFAULT
from jobs.models import Event, Run
from jobs.runs.traces import TraceContext, span_id
from project.tracing.records import MOST_MILESTONES, Record

Attributes = dict[str, Any]  # one that is None is left out

TOKENS = {
    "input_tokens": "gen_ai.usage.input_tokens",
    "output_tokens": "gen_ai.usage.output_tokens",
    "cached_tokens": "gen_ai.usage.cache_read.input_tokens",
    "cache_write_tokens": "gen_ai.usage.cache_write.input_tokens",
}
HELD_BACK = ("refused", "proposed", "recorded")


@dataclass
class Span:
    name: str
    id: str
    parent: str
    start: datetime
    end: datetime
    attributes: Attributes
    error: str = ""  # its type
    problem: str = ""  # the error in words
    is_client: bool = False
    events: list[tuple[str, datetime]] = field(default_factory=list)
    link: TraceContext | None = None


def spans_of(record: Record) -> Iterator[Span]:
    yield _of_run(record)
    results = {each.data.get("key"): each for each in record.calls if each.type == "tool_result"}
    questions = _read_before_replies(record)
    for event in record.calls:
        if event.type == "model_call":
            yield _of_model_call(record, event, questions.get(event.data.get("message"), []))
        elif event.type == "tool_call":
            yield _of_tool_call(record, event, results.get(event.data.get("key")))


def _agent_of(run: Run) -> str | None:
    if run.kind == "agent":
        return str(run.input.get("agent", DEFAULT))
    return run.kind if takes_messages(run.kind) or run.kind == "agent_cli" else None


def _shared(record: Record) -> Attributes:
    return {
        "gen_ai.agent.name": _agent_of(record.run),
        "gen_ai.conversation.id": record.conversation and str(record.conversation),
        "nightcrew.run.id": str(record.run.pk),
    }


def _words(record: Record, text: str) -> str:
    return record.content.text(text) if record.content else ""


def _of_run(record: Record) -> Span:
    run, agent = record.run, _agent_of(record.run)
    error = run.error if run.error and run.status == Run.Status.FAILED else {"code": "", "message": ""}
    return Span(
        f"invoke_agent {agent}" if agent else f"run {run.kind}",
        span_id(run.pk),
        record.trace_context.parent,
        run.created_at,
        run.finished_at or run.created_at,
        _shared(record) | _facts_of_run(record) | _content_of_run(record),
        error["code"],
        _words(record, error["message"]),
        events=[(_name_of(each), each.at) for each in record.milestones],
        link=record.cause,
    )


def _name_of(event: Event) -> str:
    return str(event.data["status"]) if event.type == "status" else event.type


def _facts_of_run(record: Record) -> Attributes:
    run = record.run
    # Backends add up a trace's spans. An agent CLI reports its usage, but not its calls.
    has_own_usage = run.input_tokens and not any(each.type == "model_call" for each in record.calls)
    return (_usage(vars(run.usage)) if has_own_usage else {}) | {
        "gen_ai.operation.name": _agent_of(run) and "invoke_agent",
        "user.id": str(run.principal_id),
        "nightcrew.run.kind": run.kind,
        "nightcrew.run.status": run.status,
        "nightcrew.run.error": run.error and run.error["code"],
        "nightcrew.run.attempts": run.attempts,
        "nightcrew.run.retries": run.retries,
        "nightcrew.run.dry": run.dry_run,
        "nightcrew.task": run.task and run.task.name,
    }


def _usage(facts: Mapping[str, Any]) -> Attributes:
    cost = facts.get("cost")
    counts = {attribute: facts.get(name) for name, attribute in TOKENS.items()}
    return counts | {"nightcrew.cost": None if cost is None else float(cost)}


def _content_of_run(record: Record) -> Attributes:
    run, content = record.run, record.content
    if content is None:
        return {}
    if run.kind != "agent":
        return {
            "nightcrew.run.input": content.json(run.input),
            "nightcrew.run.result": content.json(run.result),
        }
    prompt, text = run.input.get("prompt"), (run.result or {}).get("text")
    return {
        "gen_ai.input.messages": content.said("user", prompt) if prompt else None,
        "gen_ai.output.messages": content.said("assistant", text, finish_reason="stop") if text else None,
    }


def _read_before_replies(record: Record) -> dict[object, list[Message]]:
    """By a reply's id, what was new in its request. Whole requests would repeat all earlier steps."""
    found: dict[object, list[Message]] = {}
    unread: list[Message] = []
    for message in record.messages.values():
        if message.role == Message.Role.ASSISTANT:
            found[message.pk], unread = unread, []
        elif message.role != Message.Role.SCRIPT:
            unread.append(message)
    return found


def _of_model_call(record: Record, event: Event, question: list[Message]) -> Span:
    facts = event.data
    connection, _, model = facts["model"].partition("/")
    attributes = {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "anthropic" if record.protocols.get(connection) == "anthropic" else "openai",
        "gen_ai.request.model": model,
        "nightcrew.connection": connection,
        "nightcrew.purpose": facts.get("purpose"),
        "nightcrew.estimated": facts.get("estimated"),
    }
    if record.content and (reply := record.messages.get(facts.get("message", 0))):
        attributes["gen_ai.input.messages"] = record.content.messages(question)
        attributes["gen_ai.output.messages"] = record.content.messages([reply])
    return Span(
        f"chat {model}",
        span_id(record.run.pk, event.pk),
        span_id(record.run.pk),
        event.at - timedelta(seconds=facts.get("seconds", 0)),
        event.at,
        _shared(record) | attributes | _usage(facts),
        facts.get("kind", "_OTHER") if "error" in facts else "",
        _words(record, facts.get("error", "")),
        is_client=True,
    )


def _of_tool_call(record: Record, call: Event, result: Event | None) -> Span:
    facts, outcome = call.data, result.data if result else {}
    # The name of a tool that does not exist is whatever the model wrote.
    name = "unknown" if facts.get("refused") and not facts.get("effect") else facts["tool"]
    answer = record.messages.get(outcome.get("message", 0))
    attributes = {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": name,
        "gen_ai.tool.type": "function",
        "gen_ai.tool.call.id": answer and answer.answers and answer.answers["id"],
        "nightcrew.tool.effect": facts.get("effect"),
        "nightcrew.tool.held_back": next((each for each in HELD_BACK if facts.get(each)), None),
    }
    if content := record.content:
        attributes["gen_ai.tool.call.arguments"] = content.json(facts.get("arguments", {}))
        attributes["gen_ai.tool.call.result"] = (
            content.text(answer.text) if answer and outcome["ok"] else None
        )
    return Span(
        f"execute_tool {name}",
        span_id(record.run.pk, "tool", facts.get("key", call.pk)),
        span_id(record.run.pk),
        call.at,
        _end_of(record, call, result),
        _shared(record) | attributes,
        _tool_error(facts, outcome),
        _words(record, outcome.get("error", "")),
    )


def _end_of(record: Record, call: Event, result: Event | None) -> datetime:
    """A result is stored after those of the calls before it. Its `seconds` leave out any wait, though."""
    if result is None:
        return call.at if call.data.get("refused") else record.run.finished_at or call.at
    has_waited = any(call.pk < each.pk < result.pk for each in record.milestones)
    if has_waited or len(record.milestones) >= MOST_MILESTONES or "seconds" not in result.data:
        return result.at
    return min(result.at, call.at + timedelta(seconds=result.data["seconds"]))


def _tool_error(facts: Mapping[str, Any], outcome: Mapping[str, Any]) -> str:
    if outcome.get("ok"):
        return ""
    known = [name for name in ("refused", "timed_out", "unknown") if facts.get(name) or outcome.get(name)]
    return known[0] if known else "tool_error" if outcome else "interrupted"
