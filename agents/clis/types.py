from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from agents.clis.transcript import Transcript

Json = dict[str, Any]
Program = Literal["claude", "codex", "gemini"]


@dataclass(frozen=True)
class Cli:
    program: str
    package: str  # on npm
    arguments: Callable[[bool, Sequence[str]], list[str]]  # given `edit` and `extra_args`
    read: Callable[[Transcript, Json], None]  # one event of its stream
    login_variables: tuple[str, ...]  # where its login is kept, never a key
    reports_cost: bool = False


def tokens(counts: object, *names: str) -> int:
    """The sum of these counts. One that is missing, or cannot be a count, is nothing."""
    found = [counts.get(name) for name in names] if isinstance(counts, dict) else []
    return sum(each for each in found if isinstance(each, int) and 0 <= each < 10**12)
