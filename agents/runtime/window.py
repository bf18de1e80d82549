"""The part of a conversation that goes into a request: its summary, and the messages since."""

from __future__ import annotations

import asyncio
import hashlib
import json
from collections.abc import Iterable
from dataclasses import replace
from itertools import takewhile
from typing import TYPE_CHECKING

from django.utils import timezone

from agents.conversations import summaries
from agents.conversations.goals import Goal, goal_from
from agents.conversations.stops import as_shown
from agents.llm.call import ModelCall
from agents.llm.client import ModelClient, Overflow
from agents.llm.tokens import CHARACTERS_A_TOKEN, recent, size_of, tokens_in
from agents.llm.types import Request
from agents.models import Conversation, Message
from agents.models.message import ToolCall
from agents.prompts import render
from agents.runtime.progress import Progress
from agents.runtime.setup import Setup
from jobs import exposure, lifecycle, rows
from jobs.files.workspace import FileError
from jobs.models import Run
from jobs.outcomes import Failed, Wait
from jobs.statements import send
from jobs.text.excerpts import head_and_tail
from jobs.worker.attempt import Attempt
from jobs.worker.database import query

if TYPE_CHECKING:
    pass

NEARLY_FULL = 0.9
INLINE_PIECES = 4
OVERFLOWS = 6
PAGE = 200
START_SHOWN = 500
CLEARED = "[This old result has been cleared to make room. Call again if you need it.]"
STANDING = """SELECT c.todos, c.notes, c.loaded, a.goal, c.summarized_to,
    EXISTS (SELECT 1 FROM agents_message WHERE conversation_id = c.id AND position IS NULL)
    FROM agents_assignment a JOIN agents_conversation c ON c.id = a.speaks_in_id WHERE a.run_id = %s"""

DUE_AT = 0.6


class Window:
    """Changes only copies. The transcript stays as it is."""

    def __init__(self, attempt: Attempt, conversation: Conversation, setup: Setup) -> None:
        self.attempt, self.run, self.conversation, self.setup = attempt, attempt.run, conversation, setup
        self.room: float = setup.context_tokens
        self.summary = conversation.newest_summary() if conversation.summarized_to else None
        self.messages = [self._as_read(each) for each in self._load()]
        self.own: list[Message] = []
        self.replies, self.progress = 0, Progress()
        written = rows.find(Message, run_id=self.run.pk, conversation_id=conversation.pk)
        for message in sorted(
            (each for each in written if each.position), key=lambda each: each.position or 0
        ):
            self._own(message)
        self.goal: Goal | None = None
        self.knowledge, self.is_exposed = "", False
        self.relieved = self.cannot_summarize = False

    @property
    def last(self) -> Message:
        return self.messages[-1]

    @property
    def last_reply_calls(self) -> list[ToolCall]:
        return next((each.calls for each in reversed(self.messages) if not each.answers), [])

    @property
    def covered_to(self) -> int:
        return self.summary.covers_to if self.summary else 0

    def add(self, messages: Iterable[Message]) -> None:
        for message in messages:
            self.messages.append(message)
            if message.run_id == self.run.pk:
                self._own(message)

    def _own(self, message: Message) -> None:
        message.conversation = self.conversation
        self.own.append(message)
        self.replies += message.role == Message.Role.ASSISTANT
        self.progress.add(message)

    def look_again(self) -> bool:
        """Read what may change between steps, and say whether the inbox holds anything."""
        conversation, run = self.conversation, rows.param(Message, "run_id", self.run.pk)
        ((*lists, goal, conversation.summarized_to, has_unread),) = send(STANDING, [run], one_plan=True).rows
        conversation.todos, conversation.notes, conversation.loaded = map(json.loads, lists)
        self.goal = goal_from(self.run, goal and json.loads(goal))
        return bool(has_unread)

    def older_than_recent(self) -> int:
        """The position that a summary should reach, so that the latest messages stay whole."""
        return (self._latest(self.room / 4)[0].position or 1) - 1 if self.messages else 0

    def _latest(self, tokens: float) -> list[Message]:
        """The exchanges that fit, and in any case every request that the model has yet to read."""
        kept, unread = recent(self.messages, tokens), self._unread()
        return max(kept, self.messages[self.messages.index(unread[0]) :], key=len) if unread else kept

    def _unread(self) -> list[Message]:
        since_reply = takewhile(lambda each: each.role != Message.Role.ASSISTANT, reversed(self.messages))
        return [each for each in since_reply if each.is_request and each.run_id == self.run.pk][::-1]

    async def ask(self, model: ModelClient, request: Request) -> ModelCall:
        """Fill the request with messages, and make room for as long as it is too long."""
        self.relieved, overflows = False, 0
        await self._take_up_summary()
        while True:
            if size_of(self._filled(request)) > NEARLY_FULL * self.room:
                await self._make_room(request)
            filled = self._filled(request)
            try:
                return await model.ask(filled)
            except Overflow:
                if (overflows := overflows + 1) > OVERFLOWS:
                    raise
                self.room = min(self.room, size_of(filled)) * 0.7

    def _load(self) -> list[Message]:
        """Newest first and little more than could fit, so that a long conversation costs no more."""
        messages: list[Message] = []
        last = self.conversation.last_position()
        while page := self._page(last - len(messages)):
            messages += page
            if len(page) < PAGE or (
                tokens_in(messages) > 2 * self.room and not all(each.answers for each in messages)
            ):
                break
        while messages and messages[-1].answers:
            messages.pop()
        return messages[::-1]

    def _as_read(self, message: Message) -> Message:
        return _pointer_to(message) if message.is_request and message.cut_short else message

    def _page(self, last: int) -> list[Message]:
        places = tuple(range(last, max(self.covered_to, last - PAGE), -1))
        page = rows.find(Message, conversation_id=self.conversation.pk, position=places) if places else []
        return sorted(page, key=lambda each: -(each.position or 0))

    def _filled(self, request: Request) -> Request:
        left_out = (self.messages[0].position or 1) - 1 - self.covered_to
        text = render("earlier", summary=self.summary, left_out=left_out) if self.summary or left_out else ""
        opening = [Message(role=Message.Role.USER, text=text)] if text else []
        return replace(request, messages=[*opening, *as_shown(self.messages)])

    async def _take_up_summary(self) -> None:
        if self.conversation.summarized_to > self.covered_to:
            self.summary = await query(self.conversation.newest_summary)
            self.messages = [
                each for each in self.messages if (each.position or 0) > self.covered_to
            ] or self.messages[-1:]

    async def _make_room(self, request: Request) -> None:
        def excess() -> float:
            return size_of(self._filled(request)) - NEARLY_FULL * self.room

        await self._move_to_files(NEARLY_FULL * self.room - size_of(replace(request, messages=[])))
        if not self.relieved and excess() > 0:
            self.relieved = True
            await self._clear_results()
            await self._summarize()
        if excess() > 0:
            await self._leave_out(tokens_in(self.messages) - excess())
        if excess() > 0:
            await self._clip(tokens_in(self.messages) - excess())

    async def _move_to_files(self, tokens: float) -> None:
        """A request is never cut. If it cannot fit, the model reads it from a file, or the run fails."""
        unread = sorted(self._unread(), key=lambda each: len(each.text))
        while unread and tokens_in(unread) > tokens and len(unread[-1].text) > START_SHOWN * 2:
            await self._move_to_file(unread.pop())

    async def _move_to_file(self, message: Message) -> None:
        path, size = _path_of(message), f"{len(message.text):,} characters"
        problem = f"A message of {size} does not fit the context of {int(self.room):,} tokens"
        if "read_file" not in self.setup.toolbox.tools:
            raise Failed(
                "limit", f"{problem}. Shorten it, or use an agent with read_file or more context_tokens."
            )
        await self.attempt.write(self._mark_files)
        try:
            await asyncio.to_thread(self.conversation.files.write, path, message.text.encode())
        except FileError as error:
            raise Failed("limit", f"{problem}, and could not be left in the workspace. {error}") from None
        await self.attempt.write(
            self._note_move, message, f"{problem}, so the model is told to read it from {path}."
        )
        self.messages[self.messages.index(message)] = _pointer_to(message)

    def _mark_files(self) -> None:
        exposure.expose(exposure.mark_of(self.conversation.pk), self.conversation.workspace)

    def _note_move(self, message: Message, warning: str) -> None:
        Message.objects.filter(pk=message.pk).update(cut_short=True)
        self.run.record("warning", text=warning)

    async def _clear_results(self) -> None:
        reach = self.older_than_recent()
        old = [
            each
            for each in self.messages
            if each.answers and (each.position or 0) <= reach and tokens_in([each]) > 50
        ]
        self.messages = [each.reworded(CLEARED) if each in old else each for each in self.messages]
        if old:
            await self.attempt.write(self.run.record, "context", cleared=len(old))

    async def _summarize(self) -> None:
        if self.cannot_summarize or (reach := self.older_than_recent()) <= self.covered_to:
            return
        await self.attempt.write(self.run.show_activity, "Summarising the conversation to make room")
        model = summaries.summarizer(self.attempt, self.setup.choice, self.setup.limits)
        try:
            await summaries.fold(model, self.conversation, reach, self.room, INLINE_PIECES)
        except (Failed, Wait) as failure:
            self.cannot_summarize = True
            reason = str(failure) if isinstance(failure, Failed) else "The provider asks for a long wait."
            await self.attempt.write(self.run.record, "context", summary_failed=reason)
        await query(self.conversation.refresh_from_db, fields=["summarized_to"])
        await self._take_up_summary()

    async def _leave_out(self, tokens: float) -> None:
        kept = self._latest(tokens)
        if len(kept) < len(self.messages):
            await self.attempt.write(self.run.record, "context", left_out=len(self.messages) - len(kept))
            self.messages = kept

    async def _clip(self, tokens: float) -> None:
        """The last resort, for one exchange that is too long by itself."""
        length = max(200, int(tokens * CHARACTERS_A_TOKEN / len(self.messages)))
        unread = self._unread()
        clipped = [_clipped(each, length, keep_text=each in unread) for each in self.messages]
        if count := sum(new is not old for new, old in zip(clipped, self.messages, strict=True)):
            await self.attempt.write(self.run.record, "context", clipped=count)
        self.messages = clipped


def _clipped(message: Message, length: int, keep_text: bool) -> Message:
    if tokens_in([message]) * CHARACTERS_A_TOKEN <= length or (keep_text and not message.images):
        return message
    note = f"\n[{len(message.images)} image(s) left out, for lack of room. Say so.]" if message.images else ""
    return message.reworded((message.text if keep_text else head_and_tail(message.text, length)) + note)


def _path_of(message: Message) -> str:
    return f"messages/{message.position}-{hashlib.sha256(message.text.encode()).hexdigest()[:8]}.txt"


def _pointer_to(message: Message) -> Message:
    text = render(
        "moved", start=message.text[:START_SHOWN], size=f"{len(message.text):,}", path=_path_of(message)
    )
    return message.reworded(text, images=message.images)


def start_if_due(window: Window) -> None:
    conversation, cause, lane = window.conversation, window.run, f"summary:{window.conversation.pk}"
    if conversation.summarized_to > window.covered_to or tokens_in(window.messages) < DUE_AT * window.room:
        return
    conversation.refresh_from_db(fields=["summary_retry_at"])
    resting = conversation.summary_retry_at and conversation.summary_retry_at > timezone.now()
    reach = window.older_than_recent()
    if (
        resting
        or reach <= window.covered_to
        or Run.objects.live().filter(guard=cause.guard, lane=lane).exists()
    ):
        return
    input = {
        "conversation": str(conversation.pk),
        "up_to": reach,
        "context_tokens": max(100, int(window.room)),
    }
    summary = Run(kind="summary", input=input, principal_id=cause.principal_id, guard=cause.guard, lane=lane)
    lifecycle.enqueue(summary.caused_by(cause))
