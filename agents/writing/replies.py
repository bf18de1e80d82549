"""The text that was asked for, out of a reply. Models add fences and chatter, however they are asked."""

import re

FENCED = re.compile(r"^(`{3,})[^`\n]*\n(.*?)\s*\1[ \t]*$", re.DOTALL | re.MULTILINE)
GREETING = re.compile(
    r"\A(?:(?:sure|certainly|of course|okay)\b[^\n]{0,120}|here(?:['\u2019]s| is)\b[^\n]{0,120}:)\n+", re.I
)
FAREWELL = re.compile(
    r"\n\n(?:let me know|feel free to (?:ask|adjust)|i hope this|would you like)\b.*\Z", re.I
)


def between(tag: str, reply: str) -> str | None:
    """What the last such tag holds. An earlier one is the model talking about it, or a first go."""
    _, opened, rest = reply.rpartition(f"<{tag}>")
    return rest.partition(f"</{tag}>")[0].strip() if opened else None


def bare_prose(reply: str) -> str:
    """A fence that holds only a small part of the text is an example within it, and stays."""
    text = between("answer", reply)
    if text is None:
        text = FAREWELL.sub("", GREETING.sub("", reply.strip()))
    return next((block for _, block in FENCED.findall(text) if len(block) > len(text) / 2), text).strip()


def bare_code(reply: str) -> str:
    text = bare_prose(reply)
    return str(blocks[-1][1]).strip() if (blocks := FENCED.findall(text)) else text
