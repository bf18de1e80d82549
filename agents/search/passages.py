"""Cutting a text into passages, and choosing the part of one to show."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from agents import fulltext
from jobs.text.parts import occurrences_of

LENGTH, OVERLAP, SHOWN = 2_000, 200, 420  # characters
AROUND = 10  # the passages that a person is shown on each side of a cited one
BREAKS = ("\n#", "\n\n", "\r\n\r\n", "\n", ". ", "。", " ")  # where to cut, the best first
STARTS = re.compile(r"(?:\n|[.!?] |[。\uff01\uff1f])\s*(?=\S)")


class Passage(NamedTuple):
    page: int  # from 1, or 0 if the file has no pages
    line: int  # from 1
    offset: int  # in characters, as `read_file` counts them
    length: int
    text: str  # which may run on into the next passage, so that a phrase across the cut is found


def passages_of(text: str, page: int = 0) -> Iterator[Passage]:
    start, line = 0, 1
    while start < len(text):
        end = _cut(text, start)
        is_clean = text[end - 2 : end] == "\n\n" or text.startswith(("#", "\n", "\r\n"), end)
        if not text[start:end].isspace():
            yield Passage(page, line, start, end - start, text[start : end + (0 if is_clean else OVERLAP)])
        start, line = end, line + text.count("\n", start, end)


def _cut(text: str, start: int) -> int:
    if len(text) - start <= LENGTH:
        return len(text)
    cuts = (text.rfind(each, start + LENGTH // 2, start + LENGTH) for each in BREAKS)
    return next((each + 1 for each in cuts if each >= 0), start + LENGTH)


class Part(NamedTuple):
    page: int
    before: str
    cited: str
    after: str


def parts_around(passages: list[Passage], page: int, line: int) -> list[Part]:
    """A cited page between its neighbours, or the text around a cited line. Failing that, the beginning."""
    if any(each.page for each in passages):
        middle = page if any(each.page == page for each in passages) else passages[0].page
        texts = {
            n: _joined(each for each in passages if each.page == n) for n in range(middle - 1, middle + 2)
        }
        return [
            Part(n, "", text, "") if n == page else Part(n, text, "", "") for n, text in texts.items() if text
        ]
    at = max(bisect_right(passages, line, key=lambda each: each.line) - 1, 0)
    near = passages[max(at - AROUND, 0) : at + AROUND + 1]
    lines = _joined(near).split("\n")
    if not 0 <= (first := line - near[0].line) < len(lines):
        return [Part(0, _joined(passages[: 2 * AROUND]), "", "")]
    rest = "\n".join(lines[first:])
    end = found if (found := rest.find("\n", SHOWN // 2)) >= 0 else len(rest)
    return [Part(0, "".join(f"{each}\n" for each in lines[:first]), rest[:end], rest[end:])]


def _joined(passages: Iterable[Passage]) -> str:
    return "".join(each.text[: each.length] for each in passages)


def excerpt_of(passage: Passage, query: str, phrases: list[str]) -> Passage:
    """The part that has the first phrase, or else that best matches the query, on one line."""
    text, start = passage.text, 0
    if len(text) > SHOWN and phrases:
        start = next(occurrences_of(phrases[0], [text])).offset
    elif len(text) > SHOWN:
        starts = list(_starts(text))
        # A match near the start leaves room for what follows it, which is often the answer.
        windows = [(text[each : each + SHOWN // 3], text[each : each + SHOWN]) for each in starts]
        start = starts[next(iter(fulltext.rank(windows, query, 1)), 0)]
    end = start + SHOWN + sum(map(len, phrases[:1]))
    end = max(text.find(" ", end, end + 30), end)
    shown = " ".join(text[start:end].split()) + "…" * (end < len(text))
    line = passage.line + text.count("\n", 0, start)
    return Passage(passage.page, line, passage.offset + start, end - start, shown)


def _starts(text: str) -> Iterator[int]:
    """Where lines and sentences begin, with more in between if those are long."""
    start = 0
    while start < len(text):
        yield start
        found = STARTS.search(text, start + SHOWN // 8, start + SHOWN // 2)
        middle = start + SHOWN // 2
        start = found.end() if found else text.find(" ", middle, middle + 30) + 1 or middle
