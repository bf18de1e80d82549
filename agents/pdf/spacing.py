"""Spaces that PDFium misses: Ghostscript makes some by spreading two letters apart."""

import re
from itertools import pairwise

from agents.pdf.columns import Boxes

WORD = re.compile(r"[^\s\ufffe]{3,}")
GAP = 0.17  # in heights of a line


def respaced(text: str, box: Boxes, whole: set[str]) -> str:
    """Boxes are slow to get, so `whole` gathers the words that need no second look."""

    def mend(word: re.Match[str]) -> str:
        if word[0] in whole:
            return word[0]
        boxes = [box(index) for index in range(*word.span())]
        gaps = [after[0] - right > GAP * (top - bottom) for (_, bottom, right, top), after in pairwise(boxes)]
        if all(gaps) or not any(gaps):  # all, in a heading that is spread out
            whole.add(word[0])
            return word[0]
        return "".join(letter + " " * gap for letter, gap in zip(word[0], [*gaps, False], strict=True))

    return WORD.sub(mend, text)
