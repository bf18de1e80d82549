"""The text that was asked for, out of a reply. Models add fences and chatter, however they are asked."""

import re
from itertools import pairwise

FENCED = re.compile(r"^(`{3,})[^`\n]*\n(.*?)\s*\1[ \t]*$", re.DOTALL | re.MULTILINE)
GREETING = re.compile(
    r"\A(?:(?:sure|certainly|of course|okay)\b[^\n]{0,120}|here(?:['\u2019]s| is)\b[^\n]{0,120}:)\n+", re.I
)
FAREWELL = re.compile(
    r"\n\n(?:let me know|feel free to (?:ask|adjust)|i hope this|would you like)\b.*\Z", re.I
)


def between(tag: str, reply: str) -> str | None:
    """What the tag holds, which may name the tag itself. One that is closed before another is a first go."""
    start, depth = None, 0
    for opening, following in pairwise([*_openings(tag, reply), len(reply)]):
        start = opening if depth <= 0 else start
        depth = max(depth, 0) + 1 - len(re.findall(rf"</{tag}>\s*$", reply[opening:following], re.MULTILINE))
    return None if start is None else reply[start:].rsplit(f"</{tag}>", 1)[0].strip()


def _openings(tag: str, reply: str) -> list[int]:
    """Where its content may begin. Within a line, a tag in quotes or before a space is only talked of."""
    leading = rf"(?m)^[ \t]*<{tag}>"
    within = rf"""(?s): <{tag}>|(?<!['"`])<{tag}>(?! )(?=.*</{tag}>)"""
    return [found.end() for found in list(re.finditer(leading, reply)) or re.finditer(within, reply)]


def bare_prose(reply: str) -> str:
    """A fence that holds only a small part of the text is an example within it, and stays."""
    text = between("answer", reply)
    if text is None:
        text = FAREWELL.sub("", GREETING.sub("", reply.strip()))
    return next((block for _, block in FENCED.findall(text) if len(block) > len(text) / 2), text).strip()


def bare_code(reply: str) -> str:
    text = bare_prose(reply)
    return str(blocks[-1][1]).strip() if (blocks := FENCED.findall(text)) else text
