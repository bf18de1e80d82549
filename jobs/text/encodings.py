"""Text from files and forms, as people save and send it.

Sandboxed readers see no other module of this package, so this one imports none.
"""

import codecs
import re
from collections.abc import Iterator
from typing import Protocol

# UTF-32 comes first, since one of its marks begins with one of UTF-16's.
WIDE_ENCODINGS = ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be")
BYTE_ORDER_MARK = "\ufeff"
# Half a UTF-8 character. Any other single byte is more likely a whole one of Windows-1252, as in "café".
CUT_CHARACTER = re.compile(rb"(?:[\xc2\xc3]|[\xe0-\xf4][\x80-\xbf]{1,2})\Z")
CODE_PAGES = (*range(1250, 1257), 874, 932, 949)
CANDIDATES = [*(f"cp{number}" for number in CODE_PAGES), "koi8-r", "euc-jp", "gb18030", "big5"]
HEAD_START = 0.03  # in chardet's confidence
CHUNK = 1 << 16
SAMPLE = 200_001  # chardet judges by 200,000 bytes. One more tells it that the text goes on.


class Content(Protocol):
    """Bytes, or a file that is read only where it is sliced."""

    def __len__(self) -> int: ...

    def __getitem__(self, part: slice, /) -> bytes: ...


def encoding_of(content: Content) -> str:
    """Detect a file's encoding. ASCII counts as UTF-8, so that any character can be added to it."""
    return _wide_encoding(content) or ("utf-8" if _is_utf8(content) else guess_encoding(content))


def decode(content: bytes) -> str:
    return content.decode(encoding_of(content), "replace").removeprefix(BYTE_ORDER_MARK)


def decode_part(content: Content, start: int, stop: int) -> tuple[str, int]:
    """`decode(content)[start:stop]` and the length of the whole text, which is never all in memory."""
    parts, length = [], 0
    for index, text in enumerate(codecs.iterdecode(_chunks(content), encoding_of(content), "replace")):
        piece = text if index else text.removeprefix(BYTE_ORDER_MARK)
        parts.append(piece[max(start - length, 0) : max(stop - length, 0)])
        length += len(piece)
    return "".join(parts), length


def is_binary(content: Content) -> bool:
    return b"\0" in content[:8192] and not _wide_encoding(content)


def guess_encoding(content: Content) -> str:
    """Guess a legacy encoding. A few accents fit many encodings, so Windows-1252 wins a close contest."""
    import chardet

    found = chardet.detect_all(
        _sample(content), ignore_threshold=True, include_encodings=CANDIDATES, compat_names=False
    )
    scores = {each["encoding"]: each["confidence"] for each in found if each["encoding"]}
    scores["cp1252"] = scores.get("cp1252", 0) + HEAD_START
    return max(scores, key=scores.__getitem__)


def _sample(content: Content) -> bytes:
    """The first lines that are not plain ASCII."""
    sample = line = b""
    for chunk in _chunks(content):
        *ended, line = (line[:SAMPLE] + chunk).replace(b"\r", b"\n").split(b"\n")
        sample += b"".join(each + b"\n" for each in ended if not each.isascii())
        if len(sample) > SAMPLE or (len(line) > SAMPLE and not line.isascii()):
            break
    return (sample[:-1] if line.isascii() else sample + line)[:SAMPLE]


def _wide_encoding(content: Content) -> str | None:
    start = content[:4]
    return next((each for each in WIDE_ENCODINGS if start.startswith(BYTE_ORDER_MARK.encode(each))), None)


def _is_utf8(content: Content) -> bool:
    """Whether it is UTF-8, allowing for a few stray bytes that would make a detector rule that out."""
    cut = CUT_CHARACTER.search(content[-3:])

    def length(encoding: str, errors: str) -> int:
        chunks = _chunks(content, spare=len(cut[0]) if cut else 0)
        return sum(map(len, codecs.iterdecode(chunks, encoding, errors)))

    valid = length("utf-8", "ignore")
    stray = length("utf-8", "replace") - valid
    return not stray or valid - length("ascii", "ignore") >= stray or content[:3] == codecs.BOM_UTF8


def _chunks(content: Content, spare: int = 0) -> Iterator[bytes]:
    """All but the last `spare` bytes."""
    end = len(content) - spare
    return (content[start : min(start + CHUNK, end)] for start in range(0, end, CHUNK))


def with_plain_lines(text: str) -> str:
    """Convert CRLF and CR line endings to LF."""
    return text.replace("\r\n", "\n").replace("\r", "\n")
