"""Describes a run's events in words. Each line depends on one event, so it never changes later."""

from dataclasses import dataclass
from typing import Any

from agents.models import Message, Question
from agents.tools.asides import for_people, text_for_people
from agents.tools.titles import shown
from jobs.models import Event, Run
from project.amounts import dollars, duration
from project.console.text import as_text

QUIET = ("settled", "todos")  # the first is bookkeeping, and the second repeats its tool call
FROM_THE_TRANSCRIPT = ("tool_result", "status")  # their text may have been written for a model
CALL_NOTES = {"held": "needs approval", "refused": "refused", "granted": "needs no approval"}
CALL_NOTES |= {"recorded": "would be proposed"}


@dataclass
class Line:
    icon: str
    title: str
    note: str = ""
    tone: str = ""
    prose: str = ""  # Markdown
    text: str = ""
    folded: str = ""
    folded_as: str = "Details"
    link: str = ""  # the id of another run
    ends: str = ""  # the step whose streamed draft this replaces
    offset: str = ""
    at: object = None


def lines_of(run: Run, events: list[Event]) -> list[Line]:
    pointers = [pointer for event in events if isinstance(pointer := event.data.get("message"), int)]
    messages = Message.objects.only("text", "reasoning", "source", "answers", "opaque").in_bulk(pointers)
    titles = _titles(run, events)
    lines = []
    for event in events:
        pointer = event.data.get("message")
        message = messages.get(pointer) if isinstance(pointer, int) else None
        line = _line(event, message or Message(), titles.get(str(event.data.get("id")), ""))
        if event.type in FROM_THE_TRANSCRIPT:
            line.text, line.folded = for_people(line.text), for_people(line.folded)
        line.at, line.offset = event.at, duration(event.at - run.created_at)
        lines.append(line)
    return lines


def _titles(run: Run, events: list[Event]) -> dict[str, str]:
    """Of the run's approvals and proposals, by their ids."""
    if not any(event.type == "question" for event in events):
        return {}
    return {str(each.pk): shown(each).title for each in run.questions.exclude(kind=Question.Kind.QUESTION)}


def _line(event: Event, message: Message, title: str) -> Line:
    """A plugin may record anything under any name. What fits no pattern is shown as it is."""
    took = duration(seconds) if isinstance(seconds := event.data.get("seconds"), float) else ""
    match event.type, event.data:
        case "status", {"status": str(status), "error": {"message": why}}:
            return Line("flag", status.capitalize(), tone=status, text=str(why))
        case "status", {"status": str(status)}:
            return Line("flag", status.capitalize(), tone=status)
        case "model_call", {"model": _, "input_tokens": int(), "output_tokens": int()}:
            return _model_call(event, message)
        case "tool_call", {"tool": tool, **more}:
            note = next((words for flag, words in CALL_NOTES.items() if more.get(flag)), "")
            by = "by a script" if more.get("by_script") else ""
            note = " · ".join(filter(None, [str(more.get("title", "")), note, by]))
            return _with_details(Line("build", tool, note, folded_as="Arguments"), more.get("arguments"))
        case "question", {"kind": "proposal" | "approval" as kind, "text": str(text)} if title:
            heading = f"{'Proposed' if kind == 'proposal' else 'Asked for approval'}: {title}"
            return _with_details(Line("help", heading, tone="waiting"), text)
        case "tool_result", {"tool": tool, "not_done": "proposed"}:  # which may have been approved since
            return Line("pending", f"{tool} was left for a person to approve", tone="waiting")
        case "tool_result", {"tool": tool, "not_done": how}:
            return Line("pending", f"{tool} was {how}, and not done", tone="waiting")
        case "tool_result", {"tool": tool, "unknown": True, "error": why}:
            return Line("help", f"The outcome of {tool} is unknown", tone="waiting", text=str(why))
        case "tool_result", {"tool": tool, "ok": True}:
            note = "as in the rehearsed run" if event.data.get("replayed") else took
            line = Line("check", f"{tool} answered", note, folded_as="Result")
            return _with_details(line, text_for_people(message))
        case "tool_result", {"tool": tool, **more}:
            how = "timed out" if more.get("timed_out") else "failed"
            return Line("close", f"{tool} {how}", took, tone="failed", text=str(more.get("error", "")))
        case "message", {"role": role}:
            steer = Line("alt_route", "Steer from a background job", folded_as="What the agent was told")
            return _with_details(
                steer if role == "steer" else Line("chat", "Message"), text_for_people(message)
            )
        case "script", {"calls": int()}:
            return _with_details(Line("check", "The script finished", folded_as="Result"), message.text)
        case "script", {"handed_over": why}:
            return Line("alt_route", "The agent takes over from the script", tone="waiting", text=str(why))
        case "output", {"stream": stream, "text": text}:
            return Line("terminal", stream, text=text)
        case "cli_text", {"text": str(text)}:
            return Line("terminal", "The CLI said", prose=text)
    return _happening(event.type, event.data)


def _happening(type: str, data: dict[str, Any]) -> Line:
    match type, data:
        case "question", {"kind": str(kind), "text": text}:
            return Line("help", kind.capitalize(), tone="waiting", text=text)
        case "answer", {"by": by, "approved": approved}:
            return Line("person", f"{'Refused' if approved is False else 'Answered'} by {by}")
        case "tool_approved", {"by": by, "correction": correction}:
            line = Line("verified", f"Corrected and approved by {by}", folded_as="Arguments")
            return _with_details(line, correction)
        case "tool_approved", {"by": by}:
            return Line("verified", f"Approved by {by}")
        case "tool_postponed", {"reason": reason}:
            return Line("schedule", "Not done yet, and will be tried again", tone="waiting", text=reason)
        case "retried", {"by": by}:
            return Line("person", f"Retried by {by}")
        case "triggered", {"task": task, "run": str(run)}:
            return Line("link", f"Triggered {task}", link=run)
        case (("retry" | "stopping"), {"error": {"message": why}}):
            return Line(
                "warning", "Will try again" if type == "retry" else "Stopping", tone="waiting", text=why
            )
        case "network", {"host": host, "refused": why}:
            return Line("block", f"Refused {host}", tone="failed", text=why)
        case "network", {"host": host}:
            return Line("public", f"Reached {host}")
        case "fallback", {"model": model, "because": why}:
            return Line("warning", f"Fell back to {model}", tone="waiting", text=why)
        case "step", {"key": key}:
            return Line("check", f"Step {key} is done")
        case "signal", {"name": name, "by": by}:
            return Line("person", f"Signal {name} from {by}")
        case "warning", {"text": text}:
            return Line("warning", "Warning", tone="waiting", text=text)
    return _with_details(Line("info", type.replace("_", " ").capitalize()), data)


def _model_call(event: Event, message: Message) -> Line:
    call = event.data
    tokens = f"{call['input_tokens']:,} in, {call['output_tokens']:,} out"
    facts = [duration(call.get("seconds")), tokens + (" (estimated)" if call.get("estimated") else "")]
    facts += [] if call.get("cost") is None else [dollars(call["cost"])]
    facts += ["in a batch"] if call.get("batched_as") else []
    line = Line("neurology", call["model"], " · ".join(facts), prose=message.text)
    line.folded, line.folded_as = message.reasoning, "Reasoning"
    if "error" in call:
        line.tone, line.text = "failed", call["error"]
    elif "step" in call:
        line.ends = f"{event.run_id}:{call['step']}"
    return line


def _with_details(line: Line, details: object) -> Line:
    """Attach details to a line. Short ones are shown at once."""
    text = as_text(details) if details else ""
    line.text, line.folded = (text, "") if len(text) < 300 and text.count("\n") < 6 else ("", text)
    return line
