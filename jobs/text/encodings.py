"""Text from files and forms, as people save and send it.

Sandboxed readers see no other module of this package, so this one imports none.
"""

import codecs
import re
from collections.abc import Iterator, Sequence
from typing import Protocol

UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-32")
CODE_PAGES = (*range(1250, 1257), 874, 932, 949)
IN_USE = (*UNICODE, *(f"cp{number}" for number in CODE_PAGES), "koi8-r", "euc-jp", "gb18030", "big5")
# A few words are too little to tell Windows-1252 from these.
WESTERN_OR_OTHER_SCRIPTS = tuple(each for each in IN_USE if each not in ("cp1250", "cp1254", "cp874"))
# UTF-32 comes first, since one of its marks begins with one of UTF-16's.
MARKED = ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be", "utf-8")
BYTE_ORDER_MARK = "\ufeff"
CHUNK = 1 << 16
DECLARATION = re.compile(rb"(?:charset|coding)\s*[=:]")
SAMPLE = 200_001  # chardet judges by 200,000 bytes. One more tells it that the text goes on.


class Content(Protocol):
    """Bytes, or a file that is read only where it is sliced."""

    def __len__(self) -> int: ...

    def __getitem__(self, part: slice, /) -> bytes: ...


def encoding_of(content: Content, among: Sequence[str] = IN_USE) -> str:
    """ASCII counts as UTF-8, which may follow the sample, and so does what chardet cannot tell."""
    if is_plain_utf8(sample := content[:SAMPLE]):
        return "utf-8"
    import chardet  # slow to import

    found = chardet.detect(sample, include_encodings=among, compat_names=False)["encoding"]
    return found if found and found != "ascii" else "utf-8"


def is_plain_utf8(sample: bytes) -> bool:
    """Whether it is valid UTF-8, with no byte order mark, NUL or declaration that might say otherwise."""
    try:
        codecs.utf_8_decode(sample, "strict", len(sample) < SAMPLE)
    except UnicodeDecodeError:
        return False
    head = sample[:4096].lower()
    is_declared = (b"charset" in head or b"coding" in head) and DECLARATION.search(head)
    return not (is_declared or b"\0" in sample or sample.startswith(codecs.BOM_UTF8))


def decode(content: bytes, among: Sequence[str] = IN_USE) -> str:
    return content.decode(encoding_of(content, among), "replace").removeprefix(BYTE_ORDER_MARK)


def pieces_of(content: Content, encoding: str) -> Iterator[str]:
    """Decode a chunk at a time, so that the whole text is never in memory."""
    if len(content) <= CHUNK:
        yield content[:].decode(encoding, "replace").removeprefix(BYTE_ORDER_MARK)
        return
    chunks = (content[start : start + CHUNK] for start in range(0, len(content), CHUNK))
    for index, text in enumerate(codecs.iterdecode(chunks, encoding, "replace")):
        yield text if index else text.removeprefix(BYTE_ORDER_MARK)


def marked_encoding(content: Content) -> str | None:
    """Return the encoding that a byte order mark names, as a codec that writes no such mark."""
    return next((each for each in MARKED if content[:4].startswith(BYTE_ORDER_MARK.encode(each))), None)


def is_binary(content: Content) -> bool:
    return b"\0" in content[:8192] and not marked_encoding(content)


def with_plain_lines(text: str) -> str:
    """Convert CRLF and CR line endings to LF."""
    return text.replace("\r\n", "\n").replace("\r", "\n")
