"""Keeping an answer from making its client load an address, which could carry a secret.

An image becomes a link and, in an exposed chat, a tag becomes text. Code is left as it is, but only where
every Markdown renderer takes it for code. No parser can say that, or follow a text that is still growing.
"""

import re
from typing import NamedTuple

TAG = re.compile("<(?=[A-Za-z/!?])")
BACKTICKS = re.compile("`+")
FENCE = re.compile(r"( *)(`{3,}(?!.*`)|~{3,})([^|]*)")  # with a `|`, it may head a table
MAY_BECOME_A_FENCE = re.compile(r"[ \t]*(?:`{0,2}$|~{1,2}$|```|~~~)")
# Clients run or draw code with these labels, unasked.
PREVIEWED = re.compile(r"html|svg|xml|mermaid|vega|uml", re.IGNORECASE)
# After one of these, renderers disagree on where code is. Some cut a text apart at a model's own tags.
# Some let a link's definition run on over a fence.
ODD_PROSE = re.compile(r"^[\s\d>*+.):-]*(?:```|~~~|:::|\[(?:\\.|[^\]\\])*(?:\\?$|\]:))")
ODD_ANYWHERE = re.compile(
    r"[\r\u2028\u2029◁]|<[/|]?(?:think|thought|reason|details|code_interpreter|begin_of|lobe|ant[AT])",
    re.IGNORECASE,
)
MATH = re.compile(r"\$\$|\\[\[\]]|\\(?:begin|end)\{")  # which may hide a fence
# A backtick after one of these may belong to an escape, a formula, a link's target or an address.
HIDES_BACKTICKS = re.compile(r"[\\$]|\]\((?![^\s()]*\))|\][:\[]|\[\^")
ADDRESS = re.compile(r"<|://|www\.")


class Fence(NamedTuple):
    indent: str
    marker: str


class Defuser:
    """Takes a text piece by piece. It holds back a line of code, or a span of it, until that is whole."""

    def __init__(self) -> None:
        self.is_exposed = False
        self._line = self._held = ""  # the line so far, and the end of it that has not been given out
        self._last = ""  # the last character that was given out
        self._fence: Fence | None = None
        self._prose = ""  # of this paragraph, since its last span
        self._trusts_code = self._trusts_spans = True  # the second, in this paragraph
        self._has_math, self._follows_blank = False, True

    def add(self, text: str) -> str:
        *ends, rest = text.split("\n")
        lines = [self._take(each, is_whole=True) + "\n" for each in ends]
        return "".join(lines) + self._take(rest, is_whole=False)

    def flush(self) -> str:
        """Give out what is held. Any further text must begin with a blank line."""
        return self._take("", is_whole=True)

    def _take(self, text: str, is_whole: bool) -> str:
        self._line, self._held = self._line + text, self._held + text
        if self._trusts_code and (self._fence or MAY_BECOME_A_FENCE.match(self._line)) and not is_whole:
            return ""
        code = self._as_fenced() if self._trusts_code and is_whole else None
        safe = self._as_prose(is_whole) if code is None else code
        if is_whole:
            self._end_line(is_prose=code is None)
        return safe

    def _as_fenced(self) -> str | None:
        """The whole line, if it opens a fence or is in one."""
        line = self._line
        if self._fence:
            self._trusts_code = self._follow(self._fence, line)
            return line if self._trusts_code else None
        if not (found := FENCE.fullmatch(line)):
            return None
        indent, marker, label = found.groups()
        self._fence = Fence(indent, marker)
        if not self.is_exposed:
            return indent + marker + self._defused(label)
        gap = "\n" if len(indent) > 3 and not self._follows_blank else ""  # or it may continue a paragraph
        return gap + indent + marker + ("text" if PREVIEWED.search(label) else self._defused(label))

    def _follow(self, fence: Fence, line: str) -> bool:
        """Note whether the line closes the fence. Return False if that depends on the renderer."""
        if line.rstrip(" ") == fence.indent + fence.marker:
            self._fence = None
            return True
        may_close = line.lstrip().startswith(fence.marker) and not line.startswith(fence.indent + "    ")
        may_end_a_list = line.strip(" ") and not line.startswith(fence.indent)
        may_end_math = self._has_math and MATH.search(line)
        return not (may_close or may_end_a_list or may_end_math or ODD_ANYWHERE.search(line))

    def _as_prose(self, is_whole: bool) -> str:
        safe = []
        while self._trusts_code and self._trusts_spans and (opening := BACKTICKS.search(self._held)):
            safe.append(self._give_prose(opening.start()))
            runs = BACKTICKS.finditer(self._held, len(opening[0]))
            end = next((each.end() for each in runs if each[0] == opening[0]), 0)
            if not is_whole and end in (0, len(self._held)):
                return "".join(safe)
            span = self._held[:end]
            self._trusts_spans = self._is_code(span)
            if self._trusts_spans:
                safe.append(span)
                self._held, self._prose, self._last = self._held[end:], "", "`"
        return "".join(safe) + self._give_prose(len(self._held))

    def _is_code(self, span: str) -> bool:
        """A table is cut into cells at each `|` before its code is read."""
        word = re.split(r"[ \n]", self._prose)[-1]
        is_hidden = HIDES_BACKTICKS.search(self._prose) or ADDRESS.search(word)
        return bool(span) and not ("|" in span or is_hidden or ODD_ANYWHERE.search(self._prose + span))

    def _give_prose(self, count: int) -> str:
        prose, self._held = self._held[:count], self._held[count:]
        safe = self._defused(self._last + prose)[len(self._last) :]
        self._prose, self._last = self._prose + prose, prose[-1:] or self._last
        return safe

    def _defused(self, text: str) -> str:
        safe = text.replace("![", "! [")
        return TAG.sub("< ", safe) if self.is_exposed else safe

    def _end_line(self, is_prose: bool) -> None:
        line, self._line, self._held, self._last = self._line, "", "", ""
        if ODD_ANYWHERE.search(line) or (is_prose and ODD_PROSE.search(line)):
            self._trusts_code = False
        self._has_math = self._has_math or (is_prose and bool(MATH.search(line)))
        self._follows_blank = not line.strip(" \t")
        self._prose += "\n"
        if self._follows_blank or not is_prose:
            self._prose, self._trusts_spans = "", True
