"""Prints a run's events: replies and output to standard output, and progress to standard error."""

import json
from functools import cache

from agents.tools.asides import for_people
from jobs.live import updates
from jobs.models import Run
from project.api.support.local import Json
from project.cli.terminal.screen import Screen, one_line


class Narrator:
    """Prints the replies of `main` or, without it, of a chat's turns. Other runs show only as progress."""

    def __init__(self, screen: Screen, main: Run | None = None) -> None:
        self.screen, self.main = screen, main
        self.run_of = cache(lambda id: Run.objects.only("kind", "parent").filter(pk=id).first() or Run(pk=id))
        self.stored_steps: dict[str, int] = {}
        self.streaming: tuple[str, int] | None = None
        self.streamed = ""
        self.has_spoken = False
        # A reply that is under way has lost its beginning, so it is shown when it is whole.
        self.is_late = main is not None and main.status == Run.Status.RUNNING
        self.joined_at = main.events.order_by("pk").values_list("pk", flat=True).last() or 0 if main else 0

    def speaks(self, id: str) -> bool:
        run = self.run_of(id)
        return run == self.main if self.main else run.kind == "agent" and run.parent_id is None

    def replies(self, id: str) -> bool:
        """Whether to print this run's replies. Other jobs check their model's text, so only results count."""
        return self.speaks(id) and self.run_of(id).kind == "agent"

    def delta(self, delta: updates.Delta) -> None:
        is_new = delta.step > self.stored_steps.get(delta.run, -1)
        if delta.part != "text" or self.is_late or not is_new or not self.replies(delta.run):
            return
        # After a lost delta, the stored reply gives the rest.
        if self.streaming in (None, (delta.run, delta.step)) and delta.at == len(self.streamed):
            self.streaming, self.streamed = (delta.run, delta.step), self.streamed + delta.text
            self.screen.stream(delta.text)

    def event(self, event: Json) -> None:
        id, data, speaks = event["run"], event["data"], self.speaks(event["run"])
        if self.replies(id) and event["type"] == "model_call" and "step" in data:
            self.is_late &= event["id"] <= self.joined_at
            self._complete_reply(id, data)
        if speaks and event["type"] == "output":
            self.has_spoken = True
            self.screen.stream(data["text"])
        elif not (speaks and event["type"] == "status") and (line := progress(event["type"], data)):
            self.screen.remark(f"  · {line}" if speaks else f"  · [{self.run_of(id)}] {line}")

    def _complete_reply(self, id: str, call: Json) -> None:
        """Print whatever part of the stored reply has not been streamed, since deltas may be lost."""
        streamed, text = self.streamed if self.streaming == (id, call["step"]) else "", call.get("text") or ""
        if not (streamed and text.startswith(streamed)):
            self.screen.end_line()
            streamed = ""
        self.screen.stream(text[len(streamed) :])
        self.screen.end_line()
        self.stored_steps[id] = call["step"] - ("error" in call)
        self.streaming, self.streamed, self.has_spoken = None, "", self.has_spoken or bool(text)


class JsonLines:
    def __init__(self, screen: Screen) -> None:
        self.screen = screen

    def event(self, event: Json) -> None:
        self.screen.json(event, indent=None)

    def delta(self, delta: updates.Delta) -> None:
        """Print nothing: the event that follows has the whole text."""


class Silence:
    def event(self, event: Json) -> None: ...

    def delta(self, delta: updates.Delta) -> None: ...


def progress(type: str, data: Json) -> str:
    """One line for an event, or none for one that a person does not need."""
    match type, data:
        case "status", {"error": {"message": message}}:
            line = f"{data['status']}: {message}"
        case "status", {"status": "running" | "succeeded" as status}:
            line = status
        case "tool_call", _:
            line = f"{data['tool']} {_arguments(data.get('arguments'))}"
        case "tool_result", {"ok": False}:
            line = f"{data.get('tool', 'A tool')} failed: {data.get('error', '')}"
        case "model_call", {"error": error}:
            line = f"{data['model']}: {error}"
        case "todos", {"todos": todos}:
            line = f"{sum(each['status'] == 'done' for each in todos)} of {len(todos)} to-dos are done"
        case "question", {"kind": "proposal"}:
            line = f"proposes, for `nightcrew proposals`: {data.get('title') or data['text']}"
        case "network", {"host": host, "refused": why}:
            line = f"the sandbox's network refused {host}: {why}"
        case "question", _:
            line = f"waits for a person: {data.get('title') or data['text']}"
        case "retry", _:
            line = f"will be tried again: {data['error']['message']}"
        case "tool_postponed", {"reason": reason}:
            line = f"will be tried again: {reason}"
        case "fallback", _:
            line = f"falls back to {data['model']}"
        case "worker_lost", _:
            line = "its worker has died"
        case "warning" | "cli_text", _:
            line = data["text"]
        case _:
            line = ""
    return one_line(for_people(line), 160)


def _arguments(arguments: object) -> str:
    if not isinstance(arguments, dict):
        return str(arguments or "")
    return " ".join(f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in arguments.items())
