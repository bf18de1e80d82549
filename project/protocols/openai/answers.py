"""Following a chat until its agent has answered, and all the jobs that it started have been heard."""

import time
from abc import ABC, abstractmethod

from asgiref.sync import sync_to_async
from django.db import connection
from django.db.models import Max, Q, QuerySet

from agents.models import Conversation, Message, Question
from jobs.db.guard import locked
from jobs.db.outages import is_outage
from jobs.models import Event, Run
from jobs.runs import exposure, lifecycle
from jobs.runs.tree import tree_of
from project.api.events import EventSerializer
from project.api.support.following import Watch, looking
from project.api.support.streams import closing
from project.models import Token
from project.protocols.caller import Caller
from project.protocols.openai import chats
from project.protocols.openai.errors import NoAnswer
from project.protocols.openai.requests import Completion
from project.protocols.openai.text import Text, note_on

TOKENS = ("input_tokens", "output_tokens", "cached_tokens")
UNREAD = "A job has ended, but the agent was not woken to read it: its budget is spent, or it woke too often."

ABORT_PATIENCE_SECONDS = 600  # for a database that is away


class Answer(ABC):
    """Make it before the request's work is committed, so that no delta is missed. Close it in any case."""

    def __init__(self, caller: Caller, asked: Completion, first: Run) -> None:
        self.caller, self.asked, self.first = caller, asked, first
        self.text, self.usage = Text(is_streamed=bool(asked.stream)), dict.fromkeys(TOKENS, 0)
        self.is_over = self.is_cut_short = False
        self.headers = {"Nightcrew-Run": str(first.pk)}
        self.speakers: set[str] = set()  # the runs whose words are streamed as they are written
        self.watch = Watch(first.guard)

    async def advance(self) -> str:
        """Wait a second at most, and return the text that is new. Raise NoAnswer if none will come."""
        await self.watch.wait_async()
        if closing.is_set():
            raise NoAnswer(503, "shutdown", "The server is shutting down, so the run was aborted.")
        for delta in self.watch.deltas():
            if delta.part != "text" or not self.text.is_streamed or self.is_over:
                continue
            if delta.at == 0:  # earlier replies come first, even if the notice of their commit was lost
                await sync_to_async(self._look)()
            if delta.run in self.speakers:
                self.text.draft((delta.run, delta.step), delta.text, delta.at)
        if not self.is_over and self.watch.should_look():
            await sync_to_async(self._look)()
        return self.text.take()

    def close(self) -> None:
        """Abort the work unless it has been answered, so that it spends nothing on what nobody will read."""
        self.watch.close()
        deadline = time.monotonic() + ABORT_PATIENCE_SECONDS
        while not self.is_over:
            try:
                self._abort()
                self.is_over = True
            except Exception as error:
                if not is_outage(error) or closing.is_set() or time.monotonic() > deadline:
                    raise
                connection.close()
                time.sleep(1)

    @abstractmethod
    def _runs(self) -> QuerySet[Run]:
        """Those that write the answer."""

    @abstractmethod
    def _read(self) -> None:
        """Take in what has been stored, and end the answer if it is whole."""

    def _abort(self) -> None:
        with locked(self.first.guard):  # or a job that ends meanwhile could wake another turn
            for run in self._runs():
                lifecycle.abort(run, "Its request ended before the answer.")

    @looking()
    def _look(self) -> None:
        if self.caller.token and not Token.objects.valid().filter(pk=self.caller.token.pk).exists():
            raise NoAnswer(401, "invalid_api_key", "The token is no longer valid, so the run was aborted.")
        self._read()

    def _count_tokens(self, events: QuerySet[Event]) -> None:
        calls = list(events.filter(type="model_call").values_list("data", flat=True))
        self.usage = {name: sum(call.get(name, 0) for call in calls) for name in TOKENS}


def failure_of(run: Run) -> NoAnswer:
    error = run.error or {}
    return NoAnswer(424, error["code"], f"{error['message']} (Run {run.pk}, {run.status}.)")


class ChatAnswer(Answer):
    def __init__(self, caller: Caller, asked: Completion, chat: Conversation, turn: Run) -> None:
        self.chat = chat
        # The request may have joined a turn that was under way. Only later events are its own.
        self.began_after = self.read_to = self._events().aggregate(pk=Max("pk"))["pk"] or 0
        is_exposed = self._is_exposed()
        super().__init__(caller, asked, turn)
        self.text.is_exposed = is_exposed
        self.headers["Nightcrew-Conversation"] = str(chat.pk)
        self.speakers.add(str(turn.pk))  # the turns. A sub-agent's words are no part of the answer

    def _is_exposed(self) -> bool:
        return bool(exposure.mark_of(self.chat.pk))

    def _abort(self) -> None:
        with locked(self.chat.guard):
            super()._abort()
            if self._events().filter(type="tool_call", pk__gt=self.began_after).exists():
                chats.note_unfinished_work(self.chat)

    def _read(self) -> None:
        # Asked first, so that no last reply can slip in between.
        is_busy = Run.objects.unsettled().filter(guard=self.chat.guard).exclude(kind="summary").exists()
        is_asking = self._questions().exclude(kind=Question.Kind.PROPOSAL).exists()
        self.text.is_exposed = self._is_exposed()
        self._read_replies()
        if is_asking or not is_busy:
            self._finish(is_asking)

    def _read_replies(self) -> None:
        self.speakers |= {str(each) for each in self._runs().values_list("pk", flat=True)}
        calls = Event.objects.filter(run__in=self._runs(), type="model_call", pk__gt=self.read_to)
        for event in EventSerializer(calls.order_by("pk"), many=True).data:
            self.read_to, call = event["id"], event["data"]
            if "step" in call and "error" in call:
                self.text.stop_draft((event["run"], call["step"]))
            elif "step" in call:
                self.text.settle((event["run"], call["step"]), call.get("text") or "")

    def _finish(self, is_asking: bool) -> None:
        if not is_asking:
            self._require_success()
        events = self._events().filter(pk__gt=self.began_after)
        self._count_tokens(events)
        asked = [data["id"] for data in events.filter(type="question").values_list("data", flat=True)]
        for question in self._questions().filter(Q(pk__in=asked) | Q(kind="approval")).order_by("created_at"):
            self.text.add_note(question.pk, note_on(question, has_console=not self.chat.subject))
        chats.expect_next(self.chat, self.asked, self.text.whole)
        self.is_over = True

    def _require_success(self) -> None:
        last = self._runs().latest("created_at")
        if last.error:
            raise failure_of(last)
        roles = self.chat.transcript().filter(quiet=False).values_list("role", flat=True)
        if roles.last() == Message.Role.STEER:
            raise NoAnswer(424, "unanswered", UNREAD)
        self.is_cut_short = bool((last.result or {}).get("cut_short"))

    def _runs(self) -> QuerySet[Run]:
        return Run.objects.filter(assignment__speaks_in=self.chat, created_at__gte=self.first.created_at)

    def _events(self) -> QuerySet[Event]:
        return Event.objects.filter(run__in=tree_of(self.chat.runs()))

    def _questions(self) -> QuerySet[Question]:
        return Question.objects.open().filter(run__guard=self.chat.guard)
