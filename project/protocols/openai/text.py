"""The text of an answer, from replies that are written piece by piece and then stored whole."""

from collections.abc import Hashable

from agents.models import Question
from jobs.kinds.notices import link_to_question
from project.protocols.openai.markdown import Defuser


class Text:
    """A stream gets every reply of the turns, and cannot take any back. Otherwise only the last counts."""

    def __init__(self, is_streamed: bool) -> None:
        self.is_streamed = is_streamed
        self.parts: dict[Hashable, str] = {}  # as they were written, by reply or note
        self.closed: set[Hashable] = set()  # to deltas
        self.heard: dict[Hashable, int] = {}  # how many characters of each reply its deltas have brought
        self.pieces: list[str] = []
        self.taken = 0
        self.is_exposed, self.defuser = False, Defuser()

    @property
    def whole(self) -> str:
        return "".join(self.pieces)

    def take(self) -> str:
        """What has been added since the last call."""
        new, self.taken = self.pieces[self.taken :], len(self.pieces)
        return "".join(new)

    def draft(self, reply: Hashable, delta: str, at: int) -> None:
        """Add the piece that begins `at` characters in. After a lost one, `settle` gives the rest."""
        if at != self.heard.get(reply, 0):
            self.stop_draft(reply)
        if self.is_streamed and reply not in self.closed:
            self.heard[reply] = at + len(delta)
            self._write(reply, delta)

    def stop_draft(self, reply: Hashable) -> None:
        """Take no more of its deltas. If its model call has failed, the next try starts from the top."""
        self.closed.add(reply)

    def settle(self, reply: Hashable, text: str) -> None:
        """Add what the draft lacks. If the draft is not its start, as after a failed call, add all of it."""
        self.closed.add(reply)
        if not self.is_streamed:
            self.parts, self.pieces, self.defuser = {}, [], Defuser()
        draft, text = self.parts.get(reply, ""), text.lstrip()
        if text.startswith(draft):
            self._write(reply, text.removeprefix(draft))
        elif text.rstrip() != draft.rstrip():
            self._write((reply, "again"), text)
        self.pieces.append(self.defuser.flush())

    def add_note(self, key: Hashable, text: str) -> None:
        if key not in self.parts:
            self._write(key, text)
            self.pieces.append(self.defuser.flush())

    def _write(self, part: Hashable, text: str) -> None:
        is_new = part not in self.parts
        if text := text.lstrip() if is_new else text:
            gap = "\n\n" if is_new and self.parts else ""
            self.parts[part] = self.parts.get(part, "") + text
            self.defuser.is_exposed = self.is_exposed
            self.pieces.append(self.defuser.add(gap + text))


def note_on(question: Question, has_console: bool) -> str:
    """What the person is told of something that waits for them. A subject has no console."""
    link = link_to_question(question.pk)
    if question.kind == Question.Kind.QUESTION:
        options = "".join(f"\n- {option}" for option in question.options)
        return f"{question.text}{options}" + (f"\n\nAnswer here, or at {link}" if has_console else "")
    waiting = f"A call of `{question.tool}` waits for approval, and has not been made."
    if not has_console:
        return waiting
    if question.kind == Question.Kind.PROPOSAL:
        return f"{waiting} Approve or refuse it at {link}"
    return f"{waiting} Approve it at {link} and then write here again. Writing before that refuses it."
