"""What a person is shown of a call that needs their approval."""

import unicodedata
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Literal, Self

from jobs.text.storable import map_strings, storable


@dataclass(frozen=True)
class Preview:
    """What a call would do. All of it is plain text, and `kind` says how to lay it out."""

    title: str  # one line, in plain words
    body: str = ""  # for a diff, in the unified format
    kind: Literal["text", "request", "letter", "diff", "table"] = "text"
    fields: Sequence[Sequence[str]] = ()  # labels and their values, above the body: ("To", "ann@example.com")
    rows: Sequence[Sequence[str]] = ()  # of a table below the body, with its header first
    warnings: Sequence[str] = ()
    unfinished: str = ""  # why it can be approved only with a correction

    @property
    def text(self) -> str:
        """All but the title. An approved call runs only while this stays the same."""
        fields = "\n".join(f"{label}: {value}" for label, value in self.fields)
        rows = "\n".join(" | ".join(row) for row in self.rows)
        return "\n\n".join(filter(None, [*self.warnings, fields, self.body, rows]))

    def as_json(self) -> dict[str, Any]:
        lists = {name: list(map(list, getattr(self, name))) for name in ("fields", "rows")}
        return asdict(self) | lists | {"warnings": list(self.warnings)}

    def visible(self) -> Self:
        """A person cannot approve what they cannot see, such as a change of writing direction."""
        return type(self)(**map_strings(self.as_json(), _visible))


@dataclass(frozen=True)
class Pin:
    """What a change acts on, as it was when the model made the call: the mail to answer, the files to push.

    It is stored with the proposal, so the action works on what the person saw, whatever has moved since.
    """

    facts: dict[str, Any] = field(default_factory=dict)  # JSON
    warnings: Sequence[str] = ()  # the preview shows them, and a call with any always needs a person


def _visible(text: str) -> str:
    return "".join(
        f"\\u{ord(each):04x}" if unicodedata.category(each) in ("Cc", "Cf") and each not in "\n\t" else each
        for each in storable(text)
    )
