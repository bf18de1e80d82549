"""Reading a Chat Completions stream, which every server writes a little differently."""

import json
from decimal import Decimal
from typing import Any

from agents.llm.providers.argument_pieces import ArgumentPieces
from agents.llm.providers.errors import ProviderError
from agents.llm.tokens import size_of
from agents.llm.types import Json, Reply, Request
from agents.models.message import ToolCall
from jobs.models.budget import Usage

BROKEN_OFF = ("", "error", "insufficient_system_resource")
FINISHED = (
    "stop",
    "tool_calls",
    "function_call",
    "eos",
    "eos_token",
    "stop_sequence",
    "end_turn",
    "tool_use",
)
TRUNCATED = ("length", "model_length", "max_tokens")
# For an Ollama that was not recognised, behind a proxy that passes only /v1.
CUT_BY_OLLAMA = "Ollama read less than half of the request, and cut the rest."
REASONING = {"reasoning", "reasoning_content", "reasoning_details"}
TAGS = {"<think>": "</think>", "<thought>": "</thought>"}


class Stream:
    def __init__(self, reply: Reply, request: Request) -> None:
        self.reply, self.request, self.tags, self.finish_reason = reply, request, ThinkTags(reply), ""
        self.is_ollama = False
        self.places: dict[object, int] = {}  # from a call's index in the stream to its place in the reply
        self.arguments: list[ArgumentPieces] = []
        self.extras: dict[int, Json] = {}
        self.refusal = ""

    def add(self, chunks: list[Json]) -> None:
        """Nearly every chunk holds only a piece of text, and neighbours of that kind are taken as one."""
        pieces: list[str] = []
        for chunk in chunks:
            if text := _only_text(chunk):
                pieces.append(text)
                continue
            if pieces:
                self.tags.add("".join(pieces))
                pieces = []
            self._add(chunk)
        if pieces:
            self.tags.add("".join(pieces))

    def _add(self, chunk: Json) -> None:
        if usage := chunk.get("usage") or (chunk.get("x_groq") or {}).get("usage"):
            self.reply.usage = _usage(usage)
            self.is_ollama = chunk.get("system_fingerprint") == "fp_ollama"
        for choice in chunk.get("choices") or ():
            self.finish_reason = choice.get("finish_reason") or self.finish_reason
            delta = choice.get("delta") or {}
            self.refusal += delta.get("refusal") or ""
            if not REASONING.isdisjoint(delta):
                self._add_reasoning(delta)
            if content := delta.get("content"):
                self._add_content(content)
            for part in delta.get("tool_calls") or ():
                self._add_call(part)

    def end(self) -> None:
        reason = self.finish_reason.lower()
        if self.refusal.strip():
            raise ProviderError(f"The model refused: {self.refusal}", "no_answer")
        if reason in BROKEN_OFF:
            raise ProviderError("The reply broke off, or was not a Chat Completions stream.", "passing")
        if reason not in FINISHED + TRUNCATED:
            who = "The provider's content filter" if reason.startswith("content_filter") else "The provider"
            raise ProviderError(f"{who} stopped the reply ({self.finish_reason}).", "no_answer")
        if self.is_ollama and self.reply.usage and self.reply.usage.input_tokens < size_of(self.request) / 2:
            raise ProviderError(CUT_BY_OLLAMA, "overflow")
        self.tags.end()
        self.reply.truncated = reason in TRUNCATED
        for arguments in self.arguments:
            arguments.end(self.reply.truncated)
        if self.extras:
            self.reply.opaque["extra_content"] = [self.extras.get(n) for n in range(len(self.reply.calls))]

    def _add_content(self, content: Any) -> None:
        if isinstance(content, str):
            self.tags.add(content)
            return
        for part in content:
            self.reply.write("reasoning", "".join(each.get("text", "") for each in part.get("thinking", [])))
            self.tags.add(part.get("text", ""))

    def _add_reasoning(self, delta: Json) -> None:
        self.reply.write("reasoning", delta.get("reasoning_content") or delta.get("reasoning") or "")
        if delta.get("reasoning_content"):
            self.reply.opaque["reasoning_content"] = True
        for fragment in delta.get("reasoning_details") or []:
            _merge(self.reply.opaque.setdefault("reasoning_details", []), fragment)

    def _add_call(self, part: Json) -> None:
        index, function, calls = part.get("index"), part.get("function") or {}, self.reply.calls
        # Some servers give every call the same index, or none. Then a name with another id marks the next.
        if index not in self.places or (
            function.get("name") and _is_another(part, calls[self.places[index]])
        ):
            self.places[index] = len(calls)
            calls.append(ToolCall(id=str(part.get("id") or ""), tool="", arguments=""))
            self.arguments.append(ArgumentPieces(calls[-1]))
        call, arguments = calls[self.places[index]], function.get("arguments") or ""
        call["tool"] = call["tool"] or str(function.get("name") or "")
        piece = arguments if isinstance(arguments, str) else json.dumps(arguments)
        self.arguments[self.places[index]].add(piece)
        if part.get("extra_content"):
            self.extras[self.places[index]] = part["extra_content"]


def _only_text(chunk: Json) -> str:
    try:
        (choice,) = chunk["choices"]
        ((name, text),) = choice["delta"].items()
    except (KeyError, TypeError, ValueError, AttributeError):
        return ""
    has_more = choice.get("finish_reason") or chunk.get("usage") or "x_groq" in chunk
    return text if name == "content" and type(text) is str and not has_more else ""


def _is_another(part: Json, call: ToolCall) -> bool:
    if part.get("id") and call["id"]:
        return bool(part["id"] != call["id"])
    return part.get("index") is None and bool(call["tool"] and call["arguments"])


def _merge(details: list[Json], fragment: Json) -> None:
    """OpenRouter streams a block in fragments, and wants it back whole."""
    last = details[-1] if details else {}
    if fragment.get("type") == "reasoning.encrypted" or any(
        last.get(each) != fragment.get(each) for each in ("type", "index")
    ):
        details.append(dict(fragment))
        return
    for name, value in fragment.items():
        if name in ("text", "summary"):
            last[name] = (last.get(name) or "") + (value or "")
        else:
            last[name] = value or last.get(name, value)


def _usage(reported: Json) -> Usage:
    details = reported.get("prompt_tokens_details") or {}
    cached = details.get("cached_tokens") or reported.get("prompt_cache_hit_tokens")
    read = int(reported.get("prompt_tokens") or 0)
    # Gemini counts its thinking only in the total.
    written = max(int(reported.get("completion_tokens") or 0), int(reported.get("total_tokens") or 0) - read)
    return usage_of(read, written, cached, details.get("cache_write_tokens"), reported)


def usage_of(read: Any, written: Any, cached: Any, cache_write: Any, reported: Json) -> Usage:
    """Add the cost that OpenRouter reports. With the user's own key upstream, that is only its fee."""
    upstream = (reported.get("cost_details") or {}).get("upstream_inference_cost")
    costs: list[Any] = [reported.get("cost"), *([upstream] if reported.get("is_byok") else [])]
    is_priced = all(type(each) in (int, float) and 0 <= each < 10**6 for each in costs)
    cost = sum((Decimal(f"{each:.9f}") for each in costs), Decimal(0)) if is_priced else None
    counts = [max(int(each or 0), 0) for each in (read, written, cached, cache_write)]
    return Usage(counts[0], counts[1], counts[2], cost, counts[3])


class ThinkTags:
    """Separates reasoning from the answer when a server sends both as text. A tag may come in pieces."""

    def __init__(self, reply: Reply) -> None:
        self.reply, self.held = reply, ""
        self.closing = ""  # the tag that is awaited, while reasoning
        self.tagged = False

    def add(self, text: str) -> None:
        self.held += text
        if self.closing:
            self._reason()
        elif self.reply.text:
            self._answer()
        else:
            self._begin()

    def end(self) -> None:
        if self.closing:
            self.reply.write("reasoning", self.held)
        else:
            self.reply.write("text", self.held.lstrip())
        # Some chat templates put the opening tag in the prompt.
        before, tag, after = self.reply.text.partition("</think>\n")
        if tag and not self.tagged and "<think>" not in before:
            self.reply.reasoning, self.reply.text = self.reply.reasoning + before, after.lstrip()

    def _begin(self) -> None:
        start = self.held.lstrip()
        if opening := next((tag for tag in TAGS if start.startswith(tag)), None):
            self.closing, self.tagged, self.held = TAGS[opening], True, start.removeprefix(opening)
            self._reason()
        elif not any(tag.startswith(start) for tag in TAGS):
            self.held = start if self.tagged else self.held
            self._answer()

    def _reason(self) -> None:
        before, tag, after = self.held.partition(self.closing)
        sure = len(before) if tag else max(0, len(before) - len(self.closing))
        self.reply.write("reasoning", before[:sure])
        self.held = after if tag else before[sure:]
        if tag:
            self.closing = ""
            self._begin()

    def _answer(self) -> None:
        self.reply.write("text", self.held)
        self.held = ""
