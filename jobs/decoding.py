"""Text from files and forms, as people save and send it."""

import codecs

import chardet

UTF16_ORDERS = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


def encoding_of(content: bytes) -> str:
    """For a file as people save it. ASCII counts as UTF-8, so that any character can be added to it."""
    found = chardet.detect(
        content, encoding_era=chardet.EncodingEra.MODERN_WEB, max_bytes=len(content) or 1, compat_names=False
    )["encoding"]
    return found if found and found != "ascii" else "utf-8"


def decode(content: bytes) -> str:
    return content.decode(encoding_of(content), "replace")


def is_binary(content: bytes) -> bool:
    return b"\0" in content[:8192] and content[:2] not in UTF16_ORDERS


def with_plain_lines(text: str) -> str:
    """Windows and browsers end a line with CRLF, and old Macs with CR."""
    return text.replace("\r\n", "\n").replace("\r", "\n")
