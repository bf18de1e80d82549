"""Telling the addresses in an answer that repeat the question from those that the answer brings itself."""

import re
from collections.abc import Iterable
from urllib.parse import unquote

SHORTEST, SHORTEST_IN_A_PATH = 4, 8  # letters. A path's own words, such as /issues/7, are short


def words_in(value: object, known: str) -> set[str]:
    """The words of a JSON value, alone and run together, that are not in the squeezed text `known`."""
    words: set[str] = set()
    for text in _values(value):
        path, _, query = text.partition("?") if "/" in text else ("", "", text)
        words.update(each for each in [*_split(path), squeezed(text)] if len(each) >= SHORTEST_IN_A_PATH)
        words.update(each for each in _split(query) if len(each) >= SHORTEST)
    return {each for each in words if each not in known}


def whole(addresses: Iterable[str], known: str) -> set[str]:
    """Each address as one word, unless it is in the squeezed text `known`."""
    return {word for each in addresses if (word := _as_word(each)) not in known}


def repeats(address: str, words: Iterable[str]) -> bool:
    letters = _as_word(address)
    return any(each in letters for each in words)


def _as_word(address: str) -> str:
    return squeezed(re.sub(r"(?i)^https?://", "", address))


def squeezed(text: str) -> str:
    """Only the letters and digits, so that no quoting, case or punctuation hides a word."""
    return "".join(_split(text))


def _split(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", unquote(unquote(text)).casefold())


def _values(value: object) -> list[str]:
    match value:
        case dict():
            return _values(list(value.values()))
        case list():
            return [each for inner in value for each in _values(inner)]
    return [] if value is None or isinstance(value, bool) else [str(value)]
