"""Prompts, replies, arguments and results as attributes, for an operator who asks for them."""

import contextlib
import json
import os
from collections.abc import Iterable, Sequence
from typing import Any, Self

from django.db.models import Q

from agents.llm.providers.history import arguments_of
from agents.models import Connection, Message
from agents.models.connection import secrets_in
from jobs.conf import conf
from jobs.models import Run, Secret, Task
from jobs.outcomes import Failed
from jobs.text.excerpts import head_and_tail
from jobs.text.masks import MASK, SECRET_NAME, Masker, without_secrets

VARIABLE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
TEXT_LENGTH, VALUE_LENGTH = 20_000, 200_000


def is_asked_for() -> bool:
    return os.environ.get(VARIABLE, "").strip().lower() in ("true", "span_only", "span_and_event")


class Content:
    def __init__(self, secrets: Iterable[str]) -> None:
        self.masker = Masker(secrets)

    @classmethod
    def hiding_secrets_of(cls, runs: Sequence[Run]) -> Self:
        """A model may have read a secret in a file, or a person may have pasted one."""
        tasks = Task.objects.filter(pk__in={run.charged_to_id for run in runs if run.charged_to_id})
        users = {run.principal_id for run in runs}
        secrets = Secret.objects.filter(Q(owner__in=users) | Q(owner__in=tasks.values("owner")))
        keys = [each.get("api_key", "") for each in conf.connections.values()]
        connections = Connection.objects.all()
        keys += [each for headers in _readable(connections, "headers") for each in secrets_in(headers)]
        return cls([*keys, *_readable(secrets, "value"), *_readable(connections, "key")])

    def text(self, text: str) -> str:
        ends = head_and_tail(text, 4 * TEXT_LENGTH)  # a secret that this cuts in two goes with the next cut
        return head_and_tail(without_secrets(self.masker.mask(ends)), TEXT_LENGTH)

    def json(self, value: object) -> str:
        return head_and_tail(json.dumps(self._hidden(value), ensure_ascii=False), VALUE_LENGTH)

    def said(self, role: str, text: str, **more: str) -> str:
        return self.json([{"role": role, "parts": [{"type": "text", "content": text}], **more}])

    def messages(self, messages: Iterable[Message]) -> str:
        return self.json([_in_convention(each) for each in messages])

    def _hidden(self, value: object) -> object:
        match value:
            case str():
                return self.text(value)
            case dict():
                return {
                    self.text(name): MASK if SECRET_NAME.search(name) else self._hidden(inner)
                    for name, inner in value.items()
                }
            case list():
                return [self._hidden(inner) for inner in value]
        return value


def _readable(rows: Iterable[object], name: str) -> list[Any]:
    values = []
    for row in rows:
        with contextlib.suppress(Failed):  # sealed under another key
            values.append(getattr(row, name))
    return values


def _in_convention(message: Message) -> dict[str, Any]:
    if message.answers:
        response = {"type": "tool_call_response", "id": message.answers["id"], "response": message.text}
        return {"role": "tool", "parts": [response]}
    parts: list[dict[str, Any]] = [{"type": "text", "content": message.text}] if message.text else []
    if message.role != Message.Role.ASSISTANT:
        return {"role": "user", "parts": parts}
    parts += [
        {"type": "tool_call", "id": call["id"], "name": call["tool"], "arguments": arguments_of(call)}
        for call in message.calls
    ]
    reason = "length" if message.cut_short else "tool_call" if message.calls else "stop"
    return {"role": "assistant", "parts": parts, "finish_reason": reason}
