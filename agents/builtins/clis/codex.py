"""Codex. Its stream names no model and no cost, and counts tokens only when it succeeds."""

from collections.abc import Sequence

from agents.builtins.clis.transcript import Cli, Json, Transcript, tokens
from jobs.models.budget import Usage

TOOLS = ("command_execution", "file_change", "mcp_tool_call", "collab_tool_call", "web_search")


def arguments(edit: bool, extra: Sequence[str]) -> list[str]:
    # An approval, which its settings may leave to a model, is a way out of the sandbox.
    sandbox = ["--sandbox", "workspace-write" if edit else "read-only", "-c", 'approval_policy="never"']
    return ["exec", "--json", "--skip-git-repo-check", *sandbox, *extra, "-"]


def read(transcript: Transcript, event: Json) -> None:
    match event:
        case {"type": "item.completed", "item": {"type": "agent_message", "text": str(text)}}:
            transcript.say(text)
        case {"type": "item.started" | "item.completed", "item": dict(item)} if item.get("type") in TOOLS:
            _read_tool(transcript, item, completed=event["type"] == "item.completed")
        case {"type": "turn.completed"}:
            transcript.succeeded, transcript.usage = True, _usage(event.get("usage"))
        case {"type": "turn.failed", "error": {"message": str(error)}}:
            transcript.succeeded = False
            transcript.complain(error)
        case {"type": "error", "message": str(error)}:
            transcript.complain(error)


def _read_tool(transcript: Transcript, item: Json, *, completed: bool) -> None:
    key = str(item.get("id"))
    transcript.call(key, str(item.get("tool") or item["type"]))  # some items are never said to start
    if completed:
        transcript.answer(
            key, ok=item.get("status", "completed") == "completed" and not item.get("exit_code")
        )


def _usage(counts: object) -> Usage:
    return Usage(
        tokens(counts, "input_tokens"), tokens(counts, "output_tokens"), tokens(counts, "cached_input_tokens")
    )


CLI = Cli("codex", "@openai/codex", arguments, read, ("CODEX_HOME",))
