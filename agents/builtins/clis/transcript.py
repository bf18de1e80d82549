"""What a CLI has said and done so far, in the same terms for all of them and in bounded memory."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from agents.llm.tokens import BYTES_A_TOKEN
from agents.llm.types import USUAL_MOST_CONTEXT
from jobs.models.budget import Usage
from jobs.schemas import Schema
from jobs.text.excerpts import HeadAndTail, head_and_tail
from jobs.text.storable import storable

TEXT_LENGTH, EVENT_LENGTH, NAME_LENGTH = 200_000, 4_000, 200
MAX_TOOL_CALLS = MAX_TEXTS = 1_000
LONGEST_RESULT = 10_000  # tokens. A CLI shows its model about this much of a tool's output at most

Json = dict[str, Any]
Program = Literal["claude", "codex", "gemini"]


class ToolCall(Schema):
    tool: str
    ok: bool | None = None  # None if the CLI never said


class Transcript:
    def __init__(self, mask: Callable[[str], str]) -> None:
        self.text, self.error, self.activity = "", "", ""
        self.model: str | None = None
        self.succeeded: bool | None = None  # None until the final event
        self.has_stopped_short = False  # whatever the final event says
        self.usage = Usage()
        self._estimate, self._context = Usage(), 0  # for a CLI that counts its tokens only at its end
        self.counted: deque[str] = deque(maxlen=100)  # the latest messages that are in `usage`
        self.tool_calls: dict[str, ToolCall] = {}
        self.unreported: list[tuple[str, dict[str, Any]]] = []
        self._mask, self._draft, self._texts = mask, HeadAndTail(TEXT_LENGTH), 0

    @property
    def usage_so_far(self) -> Usage:
        return self._estimate if self.usage == Usage() else self.usage

    def note_context(self, text: str) -> None:
        """Its prompt, or a line of its stream, which its model reads again in each later call."""
        self._context = min(
            self._context + min(len(text) // BYTES_A_TOKEN, LONGEST_RESULT), USUAL_MOST_CONTEXT
        )

    def _estimate_call(self, written: str, is_new_call: bool) -> None:
        read = self._context if is_new_call or not self._estimate.input_tokens else 0
        so_far = self._estimate
        self._estimate = Usage(
            so_far.input_tokens + read, so_far.output_tokens + len(written) // BYTES_A_TOKEN
        )

    def clean(self, text: str, limit: int) -> str:
        # The stream is masked already, but a secret may appear only once its pieces are joined.
        return head_and_tail(self._mask(storable(text)), limit)

    def say(self, text: str) -> None:
        if not text.strip():
            return
        self._estimate_call(text, is_new_call=False)
        self.text, self._texts = self.clean(text, TEXT_LENGTH), self._texts + 1
        self.activity = shown = head_and_tail(self.text, EVENT_LENGTH)
        if self._texts <= MAX_TEXTS:
            self.unreported.append(("cli_text", {"text": shown}))

    def say_more(self, piece: str) -> None:
        self._draft.add(piece)

    def end_message(self) -> None:
        self.say(str(self._draft))
        self._draft = HeadAndTail(TEXT_LENGTH)

    def call(self, key: str, tool: str) -> None:
        self.end_message()
        key, tool = key[:NAME_LENGTH], self.clean(tool, NAME_LENGTH)
        self.activity = f"Using {tool}"
        if key not in self.tool_calls and len(self.tool_calls) < MAX_TOOL_CALLS:
            self.tool_calls[key] = ToolCall(tool=tool)
            self._estimate_call(tool, is_new_call=True)
            self.unreported.append(("tool_call", {"tool": tool, "key": key}))

    def answer(self, key: str, *, ok: bool) -> None:
        key = key[:NAME_LENGTH]
        if (call := self.tool_calls.get(key)) and call.ok is None:
            call.ok = ok
            self.unreported.append(("tool_result", {"tool": call.tool, "key": key, "ok": ok}))

    def name_model(self, model: str) -> None:
        self.model = self.clean(model, NAME_LENGTH)

    def complain(self, error: str) -> None:
        """Remember an error message. It is reported only if the CLI goes on to fail."""
        self.error = self.clean(error, EVENT_LENGTH).strip()


@dataclass(frozen=True)
class Cli:
    program: str
    package: str  # on npm
    arguments: Callable[[bool, Sequence[str]], list[str]]  # given `edit` and `extra_args`
    read: Callable[[Transcript, Json], None]  # one event of its stream
    login_variables: tuple[str, ...]  # where its login is kept, never a key
    reports_cost: bool = False


def tokens(counts: object, *names: str) -> int:
    """Add up the named counts, ignoring any that is missing or implausible."""
    found = [counts.get(name) for name in names] if isinstance(counts, dict) else []
    return sum(each for each in found if isinstance(each, int) and 0 <= each < 10**12)
