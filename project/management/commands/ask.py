import contextlib
import signal
import sys
import time
from collections.abc import Iterator
from typing import Any
from uuid import UUID

from django.core.management.base import CommandError, CommandParser
from django.db import transaction

from agents.models import Conversation
from agents.models.agent import DEFAULT
from jobs.db.guard import locked
from jobs.models import Run
from jobs.models.run import RunQuerySet
from jobs.runs.tree import tree_of
from jobs.text.encodings import decode
from project.api.support.client import ApiError
from project.cli.questions import answer_questions
from project.cli.terminal.command import INTERRUPTED, TerminalCommand, add_json, add_user
from project.cli.terminal.follower import Follower, require_success
from project.cli.terminal.installation import set_up
from project.cli.terminal.narrator import Narrator, Silence
from project.cli.terminal.spare_worker import SpareWorker

SECONDS_TO_ABORT = 10


class Command(TerminalCommand):
    help = "Ask an agent, and stream its answer. Ctrl-C aborts it."

    guard: UUID | None = None  # of all that this has started
    chat: str | None = None

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("prompt", nargs="+", help="what to ask. - adds standard input")
        parser.add_argument("--agent", default=DEFAULT, help="default, operator, or one of your own")
        parser.add_argument("--trusted", action="store_true", help="no stranger wrote the standard input")
        add_user(parser)
        add_json(parser)

    def run(self, prompt: list[str], agent: str, user: str | None, trusted: bool, **_: Any) -> None:
        text, is_typed = _text_of(prompt), sys.stdin.isatty()
        piped = None if is_typed or trusted or "-" not in prompt else len(_words_of(prompt))
        set_up(self.screen)
        self.api, self.worker = self.api_as(user), SpareWorker(self.screen)
        with _any_signal_interrupts(), contextlib.closing(self.worker), self._aborting_if_left():
            guard = self._start(text, agent, piped, is_chat=is_typed and not self.as_json)
            viewer = Silence() if self.as_json else Narrator(self.screen)
            Follower(guard, self._runs, viewer).follow(self._meanwhile)
        last = self.api.get("run-detail", pk=self._turns().latest("created_at").pk)
        if self.as_json:
            self.screen.json(last)
        require_success(last)

    @transaction.atomic
    def _start(self, text: str, agent: str, piped: int | None, is_chat: bool) -> UUID:
        """With a person there it is a chat, which may ask and get approval. Otherwise it is unattended.

        `piped` is where the part of the text begins that a stranger could have written.
        """
        if is_chat:
            self.chat = self.api.send("POST", "conversation-list", {"agent": agent})["id"]
            self.api.send("POST", "conversation-messages", {"text": text, "source": "terminal"}, pk=self.chat)
            self.guard = Conversation.objects.get(pk=str(self.chat)).guard
        else:
            asked = {"kind": "agent", "input": {"agent": agent, "prompt": text}}
            run = Run.objects.get(pk=self.api.send("POST", "run-list", asked)["id"])
            if piped is not None:
                run.update(context={"piped": piped})
            self.guard = run.guard
        return self.guard

    def _runs(self) -> RunQuerySet:
        if self.chat:
            return tree_of(Conversation(pk=self.chat).runs())
        return tree_of(Run.objects.filter(pk=str(self.guard)))  # a lone run is its own guard

    def _turns(self) -> RunQuerySet:
        return self._runs().filter(kind="agent", parent=None)

    def _meanwhile(self) -> None:
        self.worker.ensure()
        if self.chat:
            answer_questions(self.api, self.screen, self.chat)

    @contextlib.contextmanager
    def _aborting_if_left(self) -> Iterator[None]:
        """Abort the runs if the command ends early, so that they spend nothing on an unread answer."""
        try:
            yield
        except KeyboardInterrupt:
            self._abort()
            raise CommandError("Aborted.", returncode=INTERRUPTED) from None
        except (CommandError, ApiError, OSError):
            self._abort()
            raise

    def _abort(self) -> None:
        if self.guard is None:
            return
        with locked(self.guard):
            for turn in self._turns():
                self.api.send("POST", "run-abort", pk=turn.pk)
        deadline = time.monotonic() + SECONDS_TO_ABORT
        while self._runs().live().exists() and time.monotonic() < deadline:
            time.sleep(0.05)


def _words_of(words: list[str]) -> str:
    return " ".join(word for word in words if word != "-").strip()


def _text_of(words: list[str]) -> str:
    text = _words_of(words)
    if "-" in words:
        text += f"\n\n{decode(sys.stdin.buffer.read())}"
    if not text.strip():
        raise CommandError("There is nothing to ask: the prompt is empty.")
    return text.strip()


@contextlib.contextmanager
def _any_signal_interrupts() -> Iterator[None]:
    """Treat the signals that end a process as Ctrl-C, unless they are ignored, as under nohup."""
    with contextlib.ExitStack() as undo:
        for each in (signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(each) == signal.SIG_DFL:
                undo.callback(signal.signal, each, signal.signal(each, signal.default_int_handler))
        yield
