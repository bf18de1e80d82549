"""The messages that a run has in memory: those that may go into a request, and its own."""

from collections.abc import Iterable
from itertools import takewhile

from django.db.models import Q, Subquery

from agents.llm.overview import size_in_bytes
from agents.llm.tokens import BYTES_A_TOKEN, recent, tokens_in
from agents.models import Conversation, Message
from agents.models.message import SCRIPT, ToolCall
from agents.runtime.progress import Progress
from jobs.models import Run

PAGE = 200


class History:
    """`keep` replaces `messages` by shortened copies. The transcript stays as it is."""

    def __init__(
        self,
        run: Run,
        conversation: Conversation,
        context: float,
        zone: str = "UTC",
        whole: list[Message] | None = None,
    ) -> None:
        """`whole` is all of the transcript, newest first. Without it, the end of that is read here."""
        self.run, self.conversation, self.context = run, conversation, context  # in the server's tokens
        self.zone = zone
        self.token_ratio = 1.0  # the server's tokens for each estimated one, by its latest count
        self.overhead = 0  # the estimated tokens of a request's instructions and tools
        self.summary = conversation.newest_summary() if conversation.summarized_to else None
        self.messages: list[Message] = []
        self._size = 0  # of those, in bytes
        self.own: list[Message] = []
        self.of_scripts: list[Message] = []  # which are never among `messages`
        self.position = 0  # the last that is taken
        self.replies, self.progress = 0, Progress()
        latest = self._load() if whole is None else whole[::-1]
        if latest and latest[0].position != 1:
            for message in conversation.transcript().filter(run=run, position__lt=latest[0].position):
                self._own(message)
        self.add(latest)

    @property
    def room(self) -> float:
        """The estimated tokens that a request may hold."""
        return self.context / self.token_ratio

    @property
    def room_for_messages(self) -> float:
        return max(self.room - self.overhead, self.room / 4)

    @property
    def last(self) -> Message:
        return self.messages[-1]

    @property
    def last_reply_calls(self) -> list[ToolCall]:
        """With those that scripts have made since."""
        reply = next((each for each in reversed(self.messages) if not each.answers), None)
        if not (reply and self.of_scripts):
            return reply.calls if reply else []
        since = takewhile(
            lambda each: (each.position or 0) > (reply.position or 0), reversed(self.of_scripts)
        )
        return [call for each in (reply, *since) for call in each.calls]

    @property
    def tokens(self) -> int:
        return self._size // BYTES_A_TOKEN

    @property
    def covered_to(self) -> int:
        return self.summary.covers_to if self.summary else 0

    def add(self, stored: Iterable[Message]) -> None:
        for message in stored:
            message.zone, message._state.fields_cache["conversation"] = self.zone, self.conversation
            self.position = message.position or self.position
            if message.role == SCRIPT:
                self.of_scripts.append(message)
            else:
                self.messages.append(message)
                self._size += size_in_bytes(message)
            if message.role == Message.Role.ASSISTANT:
                self.token_ratio = message.token_ratio
            if message.run_id == self.run.id:
                self._own(message)

    def keep(self, messages: Iterable[Message]) -> None:
        self.messages = list(messages)
        self._size = sum(map(size_in_bytes, self.messages))

    def append(self, message: Message) -> Message:
        """Give a new message the next position, which nobody else takes while the run holds its turn."""
        vars(message).update(conversation_id=self.conversation.id, position=self.position + 1)
        message.make_storable()
        self.add([message])
        return message

    def forget_after(self, position: int) -> None:
        """Take back messages that were appended, and will not be stored."""
        own, self.own, self.replies, self.progress = self.own, [], 0, Progress()
        for message in own:
            if (message.position or 0) <= position:
                self._own(message)
        self.keep(each for each in self.messages if (each.position or 0) <= position)
        self.position = position

    def older_than_recent(self) -> int:
        """The position that a summary should reach, so that the latest messages stay whole."""
        return (self.latest(self.room_for_messages / 4)[0].position or 1) - 1 if self.messages else 0

    def latest(self, tokens: float) -> list[Message]:
        """The exchanges that fit, and in any case every request that the model has yet to read."""
        kept, unread = recent(self.messages, tokens), self.unread_requests()
        return max(kept, self.messages[self.messages.index(unread[0]) :], key=len) if unread else kept

    def unread_requests(self) -> list[Message]:
        since_reply = takewhile(lambda each: each.role != Message.Role.ASSISTANT, reversed(self.messages))
        return [each for each in since_reply if each.is_request and each.run_id == self.run.pk][::-1]

    def _own(self, message: Message) -> None:
        self.own.append(message)
        self.replies += message.role == Message.Role.ASSISTANT
        if message.role != SCRIPT:
            self.progress.add(message)

    def _load(self) -> list[Message]:
        """Newest first and little more than could fit, so that a long conversation costs no more."""
        uncovered = self.conversation.messages.filter(position__gt=self.covered_to).order_by("-position")
        # The results that earlier runs' scripts were given may be many and long, and are of no more use.
        is_spent = Q(role=SCRIPT, calls=[]) & ~Q(run=self.run) & Q(position__lt=self._last_but_scripts())
        uncovered = uncovered.exclude(is_spent)
        messages = page = list(uncovered[:PAGE])
        while len(page) == PAGE and not self._fills_a_request(messages):
            page = list(uncovered.filter(position__lt=page[-1].position)[:PAGE])
            messages = messages + page
        while messages and (messages[-1].answers or messages[-1].role == SCRIPT):
            messages.pop()
        return messages[::-1]

    def _last_but_scripts(self) -> Subquery:
        return Subquery(self.conversation.transcript().exclude(role=SCRIPT).reverse().values("position")[:1])

    def _fills_a_request(self, messages: list[Message]) -> bool:
        sent = [each for each in messages if each.role != SCRIPT]
        return tokens_in(sent) > 2 * self.room and not all(each.answers for each in sent)
