"""Stands in for the agent CLIs: a program that plays the script in its folder, and streams like theirs."""

import json
import os
import shlex
import sys
import time
from pathlib import Path

SCRIPT, CALL = "cli-script.json", "cli-call.json"
ANSWER, ERROR = "The total is fixed.", "The model is out of credit."


def install(folder):
    """First on a PATH, this folder hides the real ones."""
    folder.mkdir()
    for name in STREAMS:
        (folder / name).write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, "-I", __file__])} "$@"\n')
        (folder / name).chmod(0o755)
    return folder


def script(folder, *steps):
    """A step is an event to print, or a list of an action of `play` and its arguments."""
    (folder / SCRIPT).write_text(json.dumps(steps))


def call(folder):
    """The `argv`, `stdin` and `env` that it was given there, or None."""
    return json.loads((folder / CALL).read_text()) if (folder / CALL).exists() else None


def claude_reply(id, block, **extra):
    counts = {"input_tokens": 50, "cache_read_input_tokens": 30, "cache_creation_input_tokens": 20}
    message = {"id": id, "model": "big-model", "content": [block], "usage": counts | {"output_tokens": 1}}
    return {"type": "assistant", "message": message, "parent_tool_use_id": None} | extra


def claude_answer(key, **extra):
    block = {"type": "tool_result", "tool_use_id": key, "content": "output"} | extra
    return {"type": "user", "message": {"role": "user", "content": [block]}}


def codex_item(phase, id, type, **item):
    return {"type": f"item.{phase}", "item": {"id": id, "type": type, **item}}


def gemini_piece(text):
    return {"type": "message", "role": "assistant", "content": text, "delta": True}


# In each, the agent says a word, uses two tools of which the second fails, and answers.
STREAMS = {
    "claude": [
        {"type": "system", "subtype": "init", "model": "big-model"},
        claude_reply("m1", {"type": "text", "text": "Looking."}),
        claude_reply("m1", {"type": "tool_use", "id": "a", "name": "Read", "input": {}}),
        claude_answer("a"),
        claude_reply("m2", {"type": "tool_use", "id": "b", "name": "Bash", "input": {}}),
        {"type": "system", "subtype": "permission_denied", "tool_use_id": "b", "message": "Denied."},
        claude_answer("b", is_error=True),
        claude_reply("m3", {"type": "text", "text": ANSWER}),
        {
            "type": "result",
            "subtype": "success",
            "is_error": False,
            "result": ANSWER,
            "total_cost_usd": 0.25,
            "usage": {"input_tokens": 150, "cache_read_input_tokens": 90, "output_tokens": 50},
            "modelUsage": {
                "big-model": {
                    "inputTokens": 150,
                    "cacheReadInputTokens": 90,
                    "cacheCreationInputTokens": 60,
                    "outputTokens": 50,
                },
                "small-model": {"inputTokens": 100, "outputTokens": 10},
            },
        },
    ],
    "codex": [
        {"type": "thread.started", "thread_id": "t"},
        {"type": "turn.started"},
        codex_item("completed", "m1", "agent_message", text="Looking."),
        codex_item("started", "a", "command_execution", exit_code=None, status="in_progress"),
        codex_item("completed", "a", "command_execution", exit_code=0, status="completed"),
        codex_item("completed", "b", "file_change", changes=[], status="failed"),
        codex_item("completed", "m2", "agent_message", text=ANSWER),
        {
            "type": "turn.completed",
            "usage": {"input_tokens": 400, "cached_input_tokens": 90, "output_tokens": 60},
        },
    ],
    "gemini": [
        {"type": "init", "model": "auto"},
        {"type": "message", "role": "user", "content": "The prompt, echoed."},
        gemini_piece("Looking."),
        {"type": "tool_use", "tool_name": "read_file", "tool_id": "a", "parameters": {}},
        {"type": "tool_result", "tool_id": "a", "status": "success", "output": ""},
        {"type": "tool_use", "tool_name": "write_file", "tool_id": "b", "parameters": {}},
        {"type": "tool_result", "tool_id": "b", "status": "error", "error": {"message": "No such tool."}},
        gemini_piece(ANSWER[:7]),
        gemini_piece(ANSWER[7:]),
        {
            "type": "result",
            "status": "success",
            "stats": {
                "total_tokens": 460,
                "input_tokens": 400,
                "output_tokens": 45,
                "cached": 90,
                "models": {"small-model": {"total_tokens": 110}, "big-model": {"total_tokens": 350}},
            },
        },
    ],
}
# What takes the place of the last event when it fails.
FAILURES = {
    "claude": STREAMS["claude"][-1] | {"is_error": True, "result": ERROR},
    "codex": {"type": "turn.failed", "error": {"message": ERROR}},
    "gemini": STREAMS["gemini"][-1] | {"status": "error", "error": {"type": "Error", "message": ERROR}},
}


def play(step):
    match step:
        case dict():
            print(json.dumps(step), flush=True)
        case ["stdout" | "stderr" as stream, text]:
            print(text, end="", file=getattr(sys, stream), flush=True)
        case ["write", name, text]:
            Path(name).write_text(text)
        case ["hang"]:
            time.sleep(120)
        case ["sleep", seconds]:
            time.sleep(seconds)
        case ["exit", code]:
            sys.exit(code)


if __name__ == "__main__":
    steps = json.loads(Path(SCRIPT).read_text())
    Path(CALL).write_text(
        json.dumps({"argv": sys.argv[1:], "stdin": sys.stdin.read(), "env": {**os.environ}})
    )
    for step in steps:
        play(step)
