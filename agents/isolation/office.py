"""A reader's program. It takes an Office or OpenDocument file, and writes its text as Markdown."""

import io
import sys
from contextlib import suppress
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile, ZipFile

from agents.isolation import word, workbooks
from agents.isolation.refusal import refuse

MAX_LENGTH = 20_000_000
LOCKED = "EncryptedPackage".encode("utf-16-le")  # the stream in which Office wraps a locked file


def is_office(start: bytes) -> bool:
    """Whether these bytes begin a zip or an OLE file, as such documents do."""
    return start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))


def main() -> None:
    import anydoc

    data = sys.stdin.buffer.read()
    try:
        text = anydoc.to_markdown_bytes(data)
    except anydoc.EncryptedError:
        refuse("is locked with a password")
    except anydoc.ResourceLimitError as error:
        refuse(f"is too large once it is unpacked ({error.limit})")
    except anydoc.UnsupportedError:
        if LOCKED in data:
            refuse("is locked with a password")
        refuse("is an archive or the like, and not a Word, Excel, PowerPoint or OpenDocument file")
    except anydoc.ConvertError:
        refuse("is damaged, or has no content")
    with suppress(BadZipFile, ParseError, anydoc.ConvertError):  # a flaw there must not cost the text
        text = _completed(text, data)
    if len(text) > MAX_LENGTH:
        refuse(f"has {len(text):,} characters of text, and the limit is {MAX_LENGTH:,}")
    sys.stdout.buffer.write(text.encode())


def _completed(text: str, data: bytes) -> str:
    """Add what the converter passes over. By now it has found the file's size to be within its limits."""
    import anydoc

    if (kind := anydoc.format_from_bytes(data)) == "docx":
        return word.with_margins(text, ZipFile(io.BytesIO(data)))
    if kind not in ("xlsx", "ods"):  # the first stands for all of Excel's formats
        return text
    if filled := workbooks.with_formulas_shown(data):
        text = f"[{workbooks.UNSAVED}]\n\n{anydoc.to_markdown_bytes(filled)}"
    if hidden := workbooks.what_is_hidden(data):
        fate = "but shown" if kind == "ods" else "and left out"
        text = f"[Hidden in the workbook, {fate} here: {hidden}.]\n\n{text}"
    return text
