"""Reading a long text in parts, from an offset or from where some words are."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice

LEAD_IN, MAX_OCCURRENCES = 300, 1000
BETWEEN_WORDS = r"(?:\]\([^\s)]{0,200}\))?[\s*_`\[]{1,20}"  # spaces, emphasis, and the ends of a link
QUOTES = ("'\u2018\u2019", '"\u201c\u201d')


@dataclass(frozen=True)
class Occurrence:
    offset: int  # of the line's start, or of a little before the words if the line is long
    line: int  # from 1
    text: str


def part_of(pieces: Iterable[str], start: int, stop: int) -> tuple[str, int]:
    """Return the text between these offsets, and the length of the whole."""
    parts, length = [], 0
    for piece in pieces:
        parts.append(piece[max(start - length, 0) : max(stop - length, 0)])
        length += len(piece)
    return "".join(parts), length


def occurrences_of(words: str, pieces: Iterable[str]) -> Iterator[Occurrence]:
    """Yield where the words are, in any case, with any spacing, and whatever Markdown emphasises them."""
    spelt = ("".join(map(_spellings, word)) for word in unicodedata.normalize("NFC", words).split())
    pattern = re.compile(BETWEEN_WORDS.join(spelt), re.IGNORECASE)
    text, base, line, done = "", 0, 1, 0  # `text` begins at `base`, in `line`, and is searched to `done`
    for piece in chain(filter(None, pieces), [""]):
        text += piece
        sure = len(text) - (LEAD_IN + 20 * len(words) if piece else 0)  # a match may go on in the next piece
        while (found := pattern.search(text, done)) and found.start() < sure:
            start = max(text.rfind("\n", 0, found.start()) + 1, found.start() - LEAD_IN)
            after = text[found.end() : found.end() + LEAD_IN].partition("\n")[0]
            yield Occurrence(
                base + start, line + text.count("\n", 0, start), text[start : found.end()] + after
            )
            done = found.end() + len(after)
        cut = max(sure - LEAD_IN, 0)
        text, base, line, done = (
            text[cut:],
            base + cut,
            line + text.count("\n", 0, cut),
            max(done, sure, cut) - cut,
        )


def _spellings(character: str) -> str:
    """A pattern for it: straight or curled, with its accent joined or apart, and escaped or not."""
    if quotes := next((each for each in QUOTES if character in each), None):
        return f"[{quotes}]"
    forms = {character, unicodedata.normalize("NFD", character)}
    forms |= {f"\\{character}"} if character in "_*[]#<>|`" else set()
    return f"(?:{'|'.join(map(re.escape, sorted(forms)))})"


def locate(words: str, pieces: Iterable[str], offset: int) -> tuple[int | None, str]:
    """Return where to read from, a heading if one has the words, and a remark on the other places."""
    later = (each for each in occurrences_of(words, pieces) if each.offset >= offset)
    if not (occurrences := list(islice(later, MAX_OCCURRENCES))):
        return None, f"It does not hold {words!r}{f' after offset {offset}' if offset else ''}."
    best = next((each for each in occurrences if re.match("#+ ", each.text)), occurrences[0])
    others = [str(each.offset) for each in occurrences if each != best]
    listed = ", ".join(others[:10]) + (" and more" if others[10:] else "")
    return best.offset, f"Shown from offset {best.offset}." + (f" It is also at {listed}." if others else "")
