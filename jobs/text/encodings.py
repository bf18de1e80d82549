"""Text from files and forms, as people save and send it.

Sandboxed readers see no other module of this package, so this one imports none.
"""

import codecs
import re

# UTF-32 comes first, since one of its marks begins with one of UTF-16's.
WIDE_ENCODINGS = ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be")
BYTE_ORDER_MARK = "\ufeff"
# Half a UTF-8 character. Any other single byte is more likely a whole one of Windows-1252, as in "café".
CUT_CHARACTER = re.compile(rb"(?:[\xc2\xc3]|[\xe0-\xf4][\x80-\xbf]{1,2})\Z")
CODE_PAGES = (*range(1250, 1257), 874, 932, 949)
CANDIDATES = [*(f"cp{number}" for number in CODE_PAGES), "koi8-r", "euc-jp", "gb18030", "big5"]
HEAD_START = 0.03  # in chardet's confidence


def encoding_of(content: bytes) -> str:
    """For a file as people save it. ASCII counts as UTF-8, so that any character can be added to it."""
    return _wide_encoding(content) or ("utf-8" if _is_utf8(content) else guess_encoding(content))


def decode(content: bytes) -> str:
    return content.decode(encoding_of(content), "replace").removeprefix(BYTE_ORDER_MARK)


def is_binary(content: bytes) -> bool:
    return b"\0" in content[:8192] and not _wide_encoding(content)


def guess_encoding(content: bytes) -> str:
    """For what is not Unicode. A few accents fit many encodings, so Windows-1252 wins a close contest."""
    import chardet

    sample = b"\n".join(line for line in content.splitlines() if not line.isascii())
    found = chardet.detect_all(
        sample, ignore_threshold=True, include_encodings=CANDIDATES, compat_names=False
    )
    scores = {each["encoding"]: each["confidence"] for each in found if each["encoding"]}
    scores["cp1252"] = scores.get("cp1252", 0) + HEAD_START
    return max(scores, key=scores.__getitem__)


def _wide_encoding(content: bytes) -> str | None:
    return next((each for each in WIDE_ENCODINGS if content.startswith(BYTE_ORDER_MARK.encode(each))), None)


def _is_utf8(content: bytes) -> bool:
    """Even with stray bytes, which make a detector rule it out. Other encodings seldom form its sequences."""
    whole = content[:-3] + CUT_CHARACTER.sub(b"", content[-3:])
    valid = len(whole.decode(errors="ignore"))
    beyond_ascii = valid - len(whole.decode("ascii", "ignore"))
    stray = len(whole.decode(errors="replace")) - valid
    return beyond_ascii >= stray or content.startswith(codecs.BOM_UTF8)


def with_plain_lines(text: str) -> str:
    """Windows and browsers end a line with CRLF, and old Macs with CR."""
    return text.replace("\r\n", "\n").replace("\r", "\n")
