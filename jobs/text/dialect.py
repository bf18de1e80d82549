"""Markdown as models write it, for the console, the chat services and notifications alike.

A model leaves paths, sums and patterns unescaped in its prose, where CommonMark would take parts of them for
markup. So where a character could be either, it is text: a stray asterisk is better than a wrong number.
"""

import re
from collections.abc import Callable
from functools import lru_cache
from itertools import pairwise

from markdown_it import MarkdownIt, rules_block, rules_inline
from markdown_it.rules_block import StateBlock
from markdown_it.rules_block.table import escapedSplit, getLine
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

BlockRule = Callable[[StateBlock, int, int, bool], bool]
InlineRule = Callable[[StateInline, bool], bool]

MARKS, MAX_MARKS_WITHIN = "*_~", 100
# Each is matched against the character before some marks, a ^ in their place, and what follows them.
OPENS_BOLD = re.compile(r"(?!/\^[/.]|.\^[-/.]\*)(?:[^A-Za-z0-9)\]\\]\^|.\^(?![ -~]))[^\s,;)\]}]", re.DOTALL)
CLOSES_BOLD = re.compile(r"(?![A-Za-z0-9)\]]\^[0-9]|[,/=]\^[A-Za-z0-9]|/\^[/.]\S)[^\s(\[{]\^")
OPENS_ITALIC = re.compile(r"""(?:[\s(\[{"':]|[^\w -~])\^(?:\.\.\.|[^\s.,;/\\=)\]}])""")
CLOSES_ITALIC = re.compile(r"[^\s(\[{/\\=]\^(?![A-Za-z0-9(]|\.[A-Za-z0-9])")
QUOTED = re.compile(r"""(["'])\^\1""")
LITERAL = re.compile(
    r"__(?:[a-z][a-z\d_]{0,80}|[A-Z][A-Z\d_]{0,80})__"  # __init__ and __FILE__
    r"|\*\*/[^\s*]{1,200}/\*\*"  # **/build/**
    r"|(?<![^\s(])\*{2,3}(?:[-/.]\*{2,4})+|(?<=\w)\*+@|\*{4,}|_{4,}|~{3,}"  # a mask or a blank
)
CALL = re.compile(r"(?<=[A-Za-z\d_\]])\[(?=[^\[\]]{0,80}\]\([^()./:]{0,80}\))")  # handlers[0](event)
ESCAPE = re.compile(r"\\(?:[\\*`~<>#|$&+-]|_(?!\()|\[(?=.)|(?<=.\\)\]|[.!]$)|^\d+\\[.)]")
WINDOWS_PATH = re.compile(r"[*_(\"']*(?:(?:[A-Za-z]:|\.\.?|~|%\w+%)\\(?!\\)|\\\\\w)")
CODE = re.compile(r"(?<![`\\])(`{1,3})(?!`).{1,1000}?(?<!`)\1(?!`)")
CODE_OR_BREAK = re.compile(rf"{CODE.pattern}|(?P<break><br ?/?>)", re.IGNORECASE)
PIPE = "\0"  # stands for one within code. The parser has replaced any that the text had
DEFINITION = re.compile(r"\[([^^\]][^\]]*)\]:\s*\S*[./]\w")
LABEL = re.compile(r"\[([^\[\]]+)\](?![:(])")
CRON = re.compile(r"\*(?: [\d*/,-]+){4}(?: |$)")
COMPARISON = re.compile(r">[=\d]|>>> ")


class Dialect(MarkdownIt):
    def __init__(self) -> None:
        super().__init__("js-default", {"html": False, "breaks": True})
        inline, block = self.inline.ruler, self.block.ruler
        inline.before("escape", "literal", _literal)
        inline.at("emphasis", _flanked(rules_inline.emphasis.tokenize))
        inline.at("strikethrough", _flanked(rules_inline.strikethrough.tokenize))
        ended = ["paragraph", "reference", "blockquote", "list"]  # the blocks that a rule may interrupt
        block.at("table", _table, {"alt": ended[:2]})
        block.at("list", _unless(CRON, rules_block.list_block), {"alt": ended[:3]})
        block.at("hr", _unless(CRON, rules_block.hr), {"alt": ended})
        block.at("blockquote", _unless(COMPARISON, rules_block.blockquote), {"alt": ended})
        block.at("reference", _reference)
        self.core.ruler.after("block", "markers", _keep_markers)


def _literal(state: StateInline, silent: bool) -> bool:
    text, at = state.src, state.pos
    if text[at] == "\\" and at in _literal_backslashes(text):
        kept = "\\\\" if text.startswith("\\\\", at) else "\\"
    elif found := LITERAL.match(text, at, state.posMax) or CALL.match(text, at):
        kept = found[0]
    else:
        return False
    if not silent:
        state.pending += kept
    state.pos += len(kept)
    return True


@lru_cache(maxsize=4)
def _literal_backslashes(text: str) -> frozenset[int]:
    """Where they are. A word with one that escapes no markup is a path or a pattern, and keeps them all."""
    return frozenset(
        word.start() + offset
        for word in re.finditer(r"\S+", text)
        if "\\" in ESCAPE.sub("", word[0]) or WINDOWS_PATH.match(word[0])
        for offset, character in enumerate(word[0])
        if character == "\\"
    )


def _flanked(rule: InlineRule) -> InlineRule:
    """Decide anew whether the marks that the rule has found can open a style, or close one."""

    def flanked(state: StateInline, silent: bool) -> bool:
        start, known = state.pos, len(state.delimiters)
        if not rule(state, silent):
            return False
        marks = state.src[start : state.pos]
        before = state.src[max(0, start - 8) : start].rstrip(MARKS)[-1:] or " "
        setting = f"{before}^{state.src[state.pos : state.pos + 10].lstrip(MARKS)} "
        is_bold = marks.startswith(("**", "~~"))  # underscores are too common in names to get its leeway
        opens, closes = (OPENS_BOLD, CLOSES_BOLD) if is_bold else (OPENS_ITALIC, CLOSES_ITALIC)
        is_mark = not QUOTED.match(setting)
        does_close = is_mark and bool(closes.match(setting)) and _is_open(state, known, marks)
        for delimiter in state.delimiters[known:]:
            delimiter.close = does_close
            delimiter.open = is_mark and not does_close and bool(opens.match(setting))
        return True

    return flanked


def _is_open(state: StateInline, known: int, marks: str) -> bool:
    """Whether the latest like marks have opened a style. The * in **a 5* hotel** must not close the **."""
    for each in reversed(state.delimiters[max(0, known - MAX_MARKS_WITHIN) : known]):
        is_alike = len(marks) == 3 or each.length in (0, len(marks), 3)  # that of ~~ is given as 0
        if each.marker == ord(marks[0]) and is_alike and (each.open or each.close):
            return each.open
    return False


def _unless(text: re.Pattern[str], rule: BlockRule) -> BlockRule:
    return lambda state, line, end, silent: (
        not text.match(getLine(state, line)) and rule(state, line, end, silent)
    )


def _reference(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    """A link's definition is not shown, so a line is one only if it has an address that a link uses."""
    found = DEFINITION.match(getLine(state, line))
    is_used = found is not None and found[1].lower() in _labels_in(state.src)
    return is_used and rules_block.reference(state, line, end, silent)


@lru_cache(maxsize=4)
def _labels_in(text: str) -> frozenset[str]:
    return frozenset(LABEL.findall(text.lower()))


def _table(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    """A | within code ends no cell, a row's surplus cells join its last, and <br> breaks a cell's line."""
    text, known = state.src, len(state.tokens)
    state.src = _without_pipes_in_code(text)
    is_table = rules_block.table(state, line, end, silent)
    row: list[Token] = []
    for token in state.tokens[known:]:
        if token.type == "inline":
            row.append(token)
        elif token.type == "tr_close" and (lines := row[0].map):
            cells = escapedSplit(getLine(state, lines[0]).strip().removeprefix("|"))
            row[-1].content = " | ".join([row[-1].content, *filter(None, map(str.strip, cells[len(row) :]))])
            for cell in row:
                broken = CODE_OR_BREAK.sub(lambda found: "\n" if found["break"] else found[0], cell.content)
                cell.content = broken.replace(PIPE, "|")
            row = []
    state.src = text
    return is_table


@lru_cache(maxsize=4)
def _without_pipes_in_code(text: str) -> str:
    return CODE.sub(lambda code: re.sub(r"(?<!\\)\|", PIPE, code[0]), text)


def _keep_markers(state: StateCore) -> None:
    """HTML would count a list's items itself, and draw a + like a -. Only 1. 1. 1. asks to be counted."""
    items: dict[int, list[Token]] = {}  # by their level
    for token in state.tokens:
        if token.type == "bullet_list_open" and token.markup == "+":
            token.attrs["style"] = "list-style-type:'+ '"
        elif token.type == "list_item_open" and token.info:
            items.setdefault(token.level, []).append(token)
        elif token.type == "ordered_list_close":
            _number(items.pop(token.level + 1))


def _number(items: list[Token]) -> None:
    numbers = [int(item.info) for item in items]
    if set(numbers) == {1}:
        for number, item in enumerate(items, 1):
            item.info = str(number)
    elif any(later != earlier + 1 for earlier, later in pairwise(numbers)):
        for number, item in zip(numbers, items, strict=True):
            item.attrs["value"] = number
