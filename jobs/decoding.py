"""Text from files and forms, as people save and send it."""

import codecs


def encoding_of(content: bytes) -> str:
    """For a file as people save it."""
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    try:
        content.decode()
    except UnicodeDecodeError:
        return "cp1252"
    return "utf-8-sig" if content.startswith(codecs.BOM_UTF8) else "utf-8"


def decode(content: bytes) -> str:
    return content.decode(encoding_of(content), "replace")


def is_binary(content: bytes) -> bool:
    return b"\0" in content[:8192] and encoding_of(content[:2]) != "utf-16"


def with_plain_lines(text: str) -> str:
    """Windows and browsers end a line with CRLF, and old Macs with CR."""
    return text.replace("\r\n", "\n").replace("\r", "\n")
