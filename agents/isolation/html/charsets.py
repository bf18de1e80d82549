"""From bytes to text, when the stated charset may be missing, misspelt or wrong."""

import codecs
import re
from contextlib import suppress

from jobs.text.encodings import guess_encoding

MARKS = {codecs.BOM_UTF8: "utf-8-sig", codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}
DECLARATION = re.compile(
    rb"""<(?:meta[^>]{0,200}charset|\?xml[^>]{0,200}encoding)\s*=\s*["']?([\w-]+)""", re.I
)
# What browsers take these names to mean.
SUPERSETS = {
    "iso8859-1": "cp1252",
    "iso8859-9": "cp1254",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "shift_jis": "cp932",
    "euc_kr": "cp949",
    "big5": "big5hkscs",
}
NAMES = {"windows-874": "cp874", "x-sjis": "cp932", "windows-31j": "cp932", "iso-8859-8-i": "iso8859-8"}
CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
REFERENCE = re.compile(r"&#(?:0*(\d{1,5})(?!\d)|x0*([\da-f]{1,4})(?![\da-f]));?", re.IGNORECASE)


def decode(body: bytes, charset: str) -> str:
    for mark, encoding in MARKS.items():
        if body.startswith(mark):
            return body.decode(encoding, "replace")
    declared = [name.decode() for name in DECLARATION.findall(body[:8192])]
    # Other encodings are next to never valid UTF-8 by chance, and servers often claim Latin-1 for it.
    for name in [*([] if body.isascii() else ["utf-8"]), charset, *declared, "utf-8"]:
        if (text := _as(name.lower(), body)) is not None:
            return text
    return body.decode(_guess(body), "replace")


def without_controls(markup: str) -> str:
    """lxml refuses the characters that XML forbids, however they are spelt."""

    def spelt_out(reference: re.Match[str]) -> str:
        character = chr(int(reference[1]) if reference[1] else int(reference[2], 16))
        return character if CONTROL.match(character) else reference[0]

    return CONTROL.sub(lambda found: " " if found[0].isspace() else "", REFERENCE.sub(spelt_out, markup))


def _as(name: str, body: bytes) -> str | None:
    """Decode with this charset, or return None. A few bad bytes are allowed, as in a cut-off download."""
    with suppress(LookupError, ValueError):
        codec = codecs.lookup(NAMES.get(name, name)).name
        if codec.startswith(("utf-16", "utf-32")) and b"\0" not in body:
            return None
        text = body.decode(SUPERSETS.get(codec, codec), "replace")
        if text.count("\ufffd") <= (len(text) - len(text.encode("ascii", "ignore"))) / 20:
            return text
    return None


def _guess(body: bytes) -> str:
    """Guess the encoding from the text alone, since the markup would outweigh it."""
    return guess_encoding(re.sub(rb"<[^<>]*>", b"\n", body[:500_000]))
