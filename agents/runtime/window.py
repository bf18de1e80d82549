"""Fitting a conversation into a request: its summary and the messages since, shortened if need be."""

import asyncio
import hashlib
import re
from collections.abc import Sequence
from dataclasses import replace

from django.utils import timezone

from agents.conversations import summaries
from agents.conversations.stops import as_shown
from agents.llm.batches.calls import batched_reply
from agents.llm.call import ModelCall
from agents.llm.client import Overflow
from agents.llm.overview import Cache
from agents.llm.tokens import cut_to, overhead_of, size_of, tokens_in
from agents.llm.types import Request
from agents.models import Message, Summary
from agents.models.message import PINNED
from agents.prompts import render
from agents.runtime.history import History
from agents.runtime.turn import Turn
from jobs.files.workspace import FileError
from jobs.models import Run
from jobs.models.event import NewEvent
from jobs.models.run import StartedBy
from jobs.outcomes import Failed, Wait
from jobs.runs import exposure, lifecycle
from jobs.runs.commit import Changes
from jobs.runs.lineage import new_run
from jobs.worker.database import fetch, query

SUMMARY_DUE, NEARLY_FULL = 0.6, 0.9
PINNED_SHARE = 0.4  # of the room for messages, at most
INLINE_PIECES = 4
OVERFLOWS = 7
LEAST_MESSAGES = 300  # tokens
REMEDIES = {
    "": "Use a model with a larger context, raise context_tokens if it is set, or shorten the input.",
    "Ollama": "Set context_tokens on the agent or the role, and Ollama loads the model with that context.",
    "llama.cpp": "Start llama-server with a larger -c.",
    "vLLM": "Start vLLM with a larger --max-model-len.",
    "LM Studio": "Load the model in LM Studio with a larger context length.",
}
START_SHOWN = 500
CLEARED = "[This old result has been cleared to make room. Call again if you need it.]"


class Window:
    """Changes only the history's copies. The transcript stays as it is."""

    def __init__(self, turn: Turn) -> None:
        self.turn, self.history, self.store, self.conversation = (
            turn,
            turn.history,
            turn.store,
            turn.conversation,
        )
        self.history.keep(
            _pointer_to(each) if each.cut_short and each.is_request else each
            for each in self.history.messages
        )
        self.relieved_at: int | None = None  # the step at which results were last cleared
        self.cannot_summarize = False
        self.refusal = ""  # the provider's last, of a request that was too long
        self.cache = Cache()
        self.opening: list[Message] = []  # in place of the messages that are no longer shown
        self.opening_for: tuple[Summary | None, int] = (None, 0)

    async def messages(self) -> Sequence[Message]:
        """Those that the next request holds, if they fit."""
        await self.turn.learn_context()
        await self._take_up_summary(self.store.standing.summarized_to)
        return self._shown()

    async def fitted(self, request: Request) -> Request:
        """Return the request, after making room if it is too long."""
        self.history.overhead = overhead_of(request)
        if size_of(request) <= NEARLY_FULL * self.history.room:
            return request
        await self.store.flush()
        if self.history.overhead >= NEARLY_FULL * self.history.room:
            problem = f"The instructions and tools, of about {self.history.overhead:,} tokens, leave no room."
            raise Failed("limit", f"{problem} {await self._remedy()}")
        await self._make_room(replace(request, messages=[], cache=Cache()))
        return self._filled(request)

    async def ask(self, request: Request) -> ModelCall:
        """The estimate may be too low, so make more room for as long as the provider finds it too long."""
        if self.turn.run.due_by and (call := await batched_reply(self.turn.client, request)):
            return call
        for _ in range(OVERFLOWS):
            try:
                return await self.turn.client.ask(request)
            except Overflow as overflow:
                self.refusal = f"{str(overflow).rstrip('.')}."
            await self.turn.learn_context()  # it may have fallen back to another model
            history, size = self.history, size_of(request)
            # The refusal may be of a little too much, so the last step down is to the least that can work.
            least = (history.overhead + LEAST_MESSAGES) / NEARLY_FULL
            history.context = (
                max(min(history.room, size * self._share_that_fits()), least) * history.token_ratio
            )
            request = await self.fitted(replace(request, messages=await self.messages(), cache=self.cache))
            if size_of(request) >= size:
                break
        raise Failed("provider", f"The request cannot be made short enough. {await self._remedy()}")

    def _share_that_fits(self) -> float:
        figures = re.search(r"Limit (\d+), Requested ([1-9]\d*)", self.refusal)
        return min(0.7, int(figures[1]) / int(figures[2])) if figures else 0.7

    async def _remedy(self) -> str:
        endpoint = await self.turn.client.endpoint()
        cause = self.refusal or f"A request to {endpoint} may hold {self.turn.context:,} tokens."
        return f"{cause} {REMEDIES.get(endpoint.server, REMEDIES[''])}"

    def _filled(self, request: Request) -> Request:
        return replace(request, messages=self._shown(), cache=self.cache)

    def _shown(self) -> Sequence[Message]:
        return *self.opening, *as_shown(self.history.messages)

    async def _renew_opening(self) -> None:
        """The same messages at each step, so that the cache holds."""
        history, first = self.history, self.history.messages[0].position or 1
        summary, left_out = history.summary, first - 1 - history.covered_to
        if (summary, left_out) == self.opening_for:
            return
        text = render("earlier", summary=summary, left_out=left_out)
        self.opening, self.opening_for = [Message(role=Message.Role.USER, text=text)], (summary, left_out)
        pinned = await query(self.conversation.transcript().filter(source=PINNED).last)
        if pinned and (pinned.position or 0) < first:
            text = cut_to(pinned.text, PINNED_SHARE * history.room_for_messages)
            self.opening.append(Message(role=Message.Role.USER, text=text, source=PINNED))

    async def _take_up_summary(self, summarized_to: int) -> None:
        history = self.history
        if summarized_to > history.covered_to:
            history.summary = await query(self.conversation.newest_summary)
            later = [each for each in history.messages if (each.position or 0) > history.covered_to]
            history.keep(later or history.messages[-1:])
        await self._renew_opening()

    async def _make_room(self, empty: Request) -> None:
        history = self.history

        def excess() -> float:
            return size_of(self._filled(empty)) - NEARLY_FULL * history.room

        await self._move_to_files(NEARLY_FULL * history.room - size_of(empty))
        if self.relieved_at != history.last.position and excess() > 0:
            self.relieved_at = history.last.position
            await self._clear_results()
            await self._summarize()
        for _ in range(2):  # since a pinned message that is left out comes back in the opening
            if excess() > 0:
                await self._leave_out(history.tokens - excess())
        if excess() > 0:
            await self._clip(history.tokens - excess())

    async def _move_to_files(self, tokens: float) -> None:
        """A request is never cut. If it cannot fit, the model reads it from a file, or the run fails."""
        unread = sorted(self.history.unread_requests(), key=lambda each: len(each.text))
        while unread and tokens_in(unread) > tokens and len(unread[-1].text) > START_SHOWN * 2:
            await self._move_to_file(unread.pop())

    async def _move_to_file(self, message: Message) -> None:
        path, size, messages = _path_of(message), f"{len(message.text):,} characters", self.history.messages
        problem = f"A message of {size} does not fit the context of {int(self.history.context):,} tokens"
        if "read_file" not in self.turn.toolbox.tools:
            raise Failed("limit", f"{problem}, and the agent has no read_file. {await self._remedy()}")
        await self.store.write(exposure.expose, self.store.mark, self.conversation.workspace)
        try:
            await asyncio.to_thread(self.conversation.files.write, path, message.text.encode())
        except FileError as error:
            raise Failed("limit", f"{problem}, and could not be left in the workspace. {error}") from None
        await self.store.write(
            self._note_move, message, f"{problem}, so the model is told to read it from {path}."
        )
        messages[messages.index(message)] = _pointer_to(message)
        self.history.keep(messages)

    def _note_move(self, message: Message, warning: str) -> None:
        self.conversation.messages.filter(position=message.position).update(cut_short=True)
        self.turn.run.record("warning", text=warning)

    async def _clear_results(self) -> None:
        reach, messages = self.history.older_than_recent(), list(self.history.messages)
        old = [
            at
            for at, each in enumerate(messages)
            if each.answers and (each.position or 0) <= reach and tokens_in([each]) > 50
        ]
        for at in old:
            messages[at] = messages[at].reworded(CLEARED)
        if old:
            self.history.keep(messages)
            await self._record(cleared=len(old))

    async def _summarize(self) -> None:
        turn, history = self.turn, self.history
        if self.cannot_summarize or (reach := history.older_than_recent()) <= history.covered_to:
            return
        await self.store.write(turn.run.show_activity, "Summarising the conversation to make room")
        model = summaries.summarizer(turn.attempt, turn.setup.choice, turn.setup.limits)
        try:
            await summaries.fold(model, self.conversation, reach, history.room, INLINE_PIECES)
        except (Failed, Wait) as failure:
            self.cannot_summarize = True
            reason = str(failure) if isinstance(failure, Failed) else "The provider asks for a long wait."
            await self._record(summary_failed=reason)
        (standing,) = await fetch(self.store.reading_standing())
        await self._take_up_summary(standing.summarized_to)

    async def _leave_out(self, tokens: float) -> None:
        kept, count = self.history.latest(tokens), len(self.history.messages)
        if len(kept) < count:
            await self._record(left_out=count - len(kept))
            self.history.keep(kept)
            await self._renew_opening()

    async def _clip(self, tokens: float) -> None:
        """The last resort, for one exchange that is too long by itself."""
        messages, unread = self.history.messages, self.history.unread_requests()
        share = max(50, tokens / len(messages))
        clipped = [_clipped(each, share, keep_text=each in unread) for each in messages]
        if count := sum(new is not old for new, old in zip(clipped, messages, strict=True)):
            await self._record(clipped=count)
        self.history.keep(clipped)

    async def _record(self, **what: object) -> None:
        await self.turn.attempt.commit(Changes([NewEvent("context", what)]))


def is_summary_due(history: History, summarized_to: int) -> bool:
    is_taken_up = summarized_to <= history.covered_to
    is_long = is_taken_up and history.tokens >= SUMMARY_DUE * history.room_for_messages
    return is_long and history.older_than_recent() > history.covered_to


def start_summary(history: History) -> None:
    """Queue a `summary` run, unless one is under way or the last has just failed."""
    conversation, cause, lane = history.conversation, history.run, f"summary:{history.conversation.pk}"
    conversation.refresh_from_db(fields=["summary_retry_at", "summarized_to"])
    is_resting = conversation.summary_retry_at and conversation.summary_retry_at > timezone.now()
    is_needless = conversation.summarized_to > history.covered_to
    if is_resting or is_needless or Run.objects.live().filter(guard=cause.guard, lane=lane).exists():
        return
    reach = {"up_to": history.older_than_recent(), "context_tokens": max(100, int(history.room))}
    input = {"conversation": str(conversation.pk), **reach}
    links = {"principal_id": cause.principal_id, "cause": cause, "guard": cause.guard, "lane": lane}
    lifecycle.enqueue(new_run("summary", input, StartedBy.CAUSE, **links))


def _clipped(message: Message, tokens: float, keep_text: bool) -> Message:
    if tokens_in([message]) <= tokens or (keep_text and not message.images):
        return message
    note = f"\n[{len(message.images)} image(s) left out, for lack of room. Say so.]" if message.images else ""
    return message.reworded((message.text if keep_text else cut_to(message.text, tokens)) + note, opaque={})


def _path_of(message: Message) -> str:
    return f"messages/{message.position}-{hashlib.sha256(message.text.encode()).hexdigest()[:8]}.txt"


def _pointer_to(message: Message) -> Message:
    text = render(
        "moved", start=message.text[:START_SHOWN], size=f"{len(message.text):,}", path=_path_of(message)
    )
    return message.reworded(text, images=message.images, cut_short=False)
