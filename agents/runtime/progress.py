"""Noticing a model that goes round in circles. Worked out from the messages, so it survives a takeover."""

from collections import Counter

from agents.llm.providers.history import arguments_of
from agents.models import Message
from jobs.outcomes import Failed
from jobs.text.storable import json_of

REPEATS, FRUITLESS_STEPS = 3, 4
ONLY_LOOKED = "only_looked"  # a fact of a result that may differ each time although nothing was done

Outcome = tuple[str, bytes, object, bool]  # tool, arguments, result, ok


class Progress:
    """Counts repeated and fruitless steps. A message from a person or a job resets the counts."""

    def __init__(self) -> None:
        self.acts = 0
        self._restart()

    def _restart(self) -> None:
        self.seen: Counter[Outcome] = Counter()  # in the steps before the present one
        self.fruitless = 0
        self.step: set[Outcome] | None = None
        self.arguments: dict[str, bytes] = {}

    def add(self, message: Message) -> None:
        if message.calls:
            self.fruitless = self._fruitless()
            self.seen.update(self.step or ())
            self.step = set()
            self.arguments = {
                call["id"]: json_of(arguments_of(call), in_order=True) for call in message.calls
            }
        elif not (call := message.answers):
            self._restart()
        elif self.step is not None and call.get(ONLY_LOOKED):  # looks with no act between them are repeats
            self.step.add((call["tool"], b"", self.acts, True))
        elif self.step is not None:
            shown = message.text, *(image["data"] for image in message.images)
            self.step.add((call["tool"], self.arguments[call["id"]], shown, call["ok"]))
            self.acts += call["ok"]

    def warning(self) -> str:
        """What to warn the model of, if anything. One step past a warning, the run fails."""
        excess, words = self._excess()
        if excess > 0:
            raise Failed("stuck", words)
        return words if excess == 0 else ""

    @property
    def is_stuck(self) -> bool:
        return self._excess()[0] > 0

    def _excess(self) -> tuple[int, str]:
        if not self.fruitless and self.seen.keys().isdisjoint(self.step or ()):
            return -1, ""
        repeats = max((self.seen[each] + 1 for each in self.step or ()), default=0)
        fruitless = self._fruitless()
        return max(
            (repeats - REPEATS, f"The same call has given the same result {repeats} times."),
            (
                fruitless - FRUITLESS_STEPS,
                f"For {fruitless} steps no call has given a new, successful result.",
            ),
        )

    def _fruitless(self) -> int:
        if self.step is None or any(outcome[3] and outcome not in self.seen for outcome in self.step):
            return 0
        return self.fruitless + 1
