"""Whether two calls do the same. All must be equal, except free text, which nobody writes twice alike."""

import json
import re
from typing import Any

# Only arguments of these names hold free text. A query or a command has words too, and each one counts.
PROSE = re.compile(
    r"(?:^|_)(?:body|text|html|content|comment|description|message|notes?|subject|title|summary|reason|prompt)$",
    re.IGNORECASE,
)
FEWEST_WORDS = 3
SHARED_WORDS = 0.25  # of the shorter text's
WORD = re.compile(r"[\u3040-\u9fff]|[^\W\d_]+")
FACT = re.compile(r"https?://[^\s<>)\]\"']*[\w/]|[\w.+-]{1,64}@[\w.-]*\w|\d+(?:[.,]\d+)*")


class Likeness:
    """A call in a form that can be compared. Calls with one `outline` differ only in their free `texts`."""

    def __init__(self, tool: str, arguments: object) -> None:
        self.texts: list[str] = []
        given = arguments.items() if isinstance(arguments, dict) else ()
        plain = {name: each for name, each in given if each is not None and name != "select"}
        if isinstance(method := plain.get("method"), str):
            plain["method"] = method.upper()
        self.outline = json.dumps([tool, self._without_prose(plain, "")])

    def _without_prose(self, value: Any, name: str) -> Any:
        if isinstance(value, dict):
            return {key: self._without_prose(value[key], key) for key in sorted(value)}
        if isinstance(value, list):
            return [self._without_prose(each, name) for each in value]
        if isinstance(value, str) and PROSE.search(name) and _is_prose(value):
            self.texts.append(value.strip())
            return ["text"]
        return int(value) if isinstance(value, float) and value.is_integer() else value

    def is_rewording_of(self, other: "Likeness") -> bool:
        return self.outline == other.outline and all(map(says_the_same, self.texts, other.texts))


def _is_prose(text: str) -> bool:
    return len(WORD.findall(start := text.strip()[:1000])) >= FEWEST_WORDS and (
        " " in start or not start.isascii()
    )


def says_the_same(one: str, other: str) -> bool:
    """They share some words, and one has every figure, link and mail address that the other has."""
    facts, others = set(FACT.findall(one)), set(FACT.findall(other))
    return (facts <= others or others <= facts) and shares_words(one, other)


def shares_words(one: str, other: str) -> bool:
    words, others = (set(re.findall(rf"{WORD.pattern}|\d+", each.lower())) for each in (one, other))
    return one == other or len(words & others) >= max(1, SHARED_WORDS * min(len(words), len(others)))
