"""A reader's program. It takes mails on standard input, one after another, and writes them as JSON."""

import base64
import json
import mimetypes
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from email import message, policy
from email.errors import InvalidBase64LengthDefect
from email.headerregistry import HeaderRegistry
from email.parser import BytesParser
from email.utils import getaddresses

from agents.isolation.mail.history import without_history
from agents.isolation.mail.types import Message
from jobs.text.encodings import WESTERN_OR_OTHER_SCRIPTS, decode, with_plain_lines

SHOWN = ("From", "Reply-To", "To", "Cc", "Date", "Subject")
MAX_HEADER, MAX_SHOWN_HEADER, MAX_TEXT_BYTES, MAX_ATTACHMENTS, MAX_THREAD = 20_000, 1000, 2_000_000, 100, 20
A_STUB = 200  # characters of a plain part, which may only say that the mail is in its HTML
MESSAGE_ID = re.compile(r"<[!-;=?-~]{1,900}>")
# Mail programs put these labels on text in the larger charsets.
SUPERSETS = {"iso-8859-1": "cp1252", "gb2312": "gb18030", "gbk": "gb18030", "shift_jis": "cp932"}
SUPERSETS |= {"ks_c_5601-1987": "cp949", "euc-kr": "cp949", "windows-874": "cp874", "iso-8859-8-i": "cp1255"}
PADDING = re.compile("[\u034f\u00ad\u200b\ufeff]|\u200c(?=[\\s\u200c])")  # newsletters have much of it


class Lenient(policy.Compat32):
    """Headers stay text. The newer policies parse them, and raise on many that real mail has."""

    def header_fetch_parse(self, name: str, value: str) -> str:
        raw = value[:MAX_HEADER].encode("utf-8", "surrogateescape")
        return " ".join(decode(raw, WESTERN_OR_OTHER_SCRIPTS).split())


def main(history: str, *lengths: str) -> None:
    found = [_read(sys.stdin.buffer.read(int(each)), bool(history)) for each in lengths]
    json.dump(list(map(vars, found)), sys.stdout, default=lambda content: base64.b64encode(content).decode())


def _read(raw: bytes, with_history: bool) -> Message:
    parser = BytesParser(policy=Lenient())
    try:
        mail = parser.parsebytes(raw)
        texts, files = _contents(mail)
    except (RecursionError, ValueError, TypeError):
        mail = parser.parsebytes(raw, headersonly=True)
        texts, files = ["[Its parts are too damaged to read.]"], []
    headers = {name: _words(mail[name])[:MAX_SHOWN_HEADER] for name in SHOWN if mail[name]}
    thread = MESSAGE_ID.findall(mail.get("References", "")) or MESSAGE_ID.findall(mail.get("In-Reply-To", ""))
    whole = "\n\n".join(filter(None, texts))
    text = whole if with_history else without_history(whole, headers.get("Subject", ""), bool(thread))
    return Message(
        headers=headers,
        senders=_addresses(mail, "From"),
        reply_to=_addresses(mail, "Reply-To"),
        thread=thread[:1] + thread[1:][-MAX_THREAD:],
        message_id=next(iter(MESSAGE_ID.findall(mail.get("Message-ID", ""))), ""),
        is_automatic=mail.get("Auto-Submitted", "").lower().startswith("auto-"),
        text=text,
        has_history=text != whole,
        attachments=files[:MAX_ATTACHMENTS],
        left_out=len(files[MAX_ATTACHMENTS:]),
    )


def _words(header: str) -> str:
    """Decode a header's encoded words. They may hold line breaks, which would pass for further headers."""
    with suppress(ValueError, LookupError):
        header = str(HeaderRegistry()("Subject", header))
    return " ".join(re.sub(r"[\x00-\x1f\x7f]", " ", header).split())


def _addresses(mail: message.Message, name: str) -> list[str]:
    """They are taken before any decoding, so that a display name cannot pass for an address."""
    with suppress(RecursionError):
        return [address for _, address in getaddresses(mail.get_all(name, [])) if "@" in address]
    return []


def _contents(part: message.Message) -> tuple[list[str], list[tuple[str, bytes]]]:
    """Return the texts and the files in a part."""
    kind = part.get_content_type()
    if kind.startswith("multipart/") and part.is_multipart():
        inner = list(_parts(part))
        if kind != "multipart/alternative":
            found = list(map(_contents, inner))
            return [text for each in found for text in each[0]], [file for each in found for file in each[1]]
        found = list(map(_contents, sorted(inner, key=lambda each: each.get_content_type() != "text/plain")))
        return [_best(["\n\n".join(texts) for texts, _ in found])], [f for _, files in found for f in files]
    if kind == "message/delivery-status":
        return [f"{name}: {value}" for block in _parts(part) for name, value in block.items()], []
    name = _words(part.get_filename() or "")
    if part.is_multipart():  # an attached mail
        content = b"".join(each.as_bytes(policy=policy.compat32) for each in _parts(part))
        return [], [(name or "message.eml", content)]
    content = _payload(part)
    is_text = kind in ("text/plain", "text/html") or kind.startswith("multipart/")
    if is_text and not name and part.get_content_disposition() != "attachment":
        return [_text(part, content)], []
    return [], [(name or f"attachment{mimetypes.guess_extension(kind) or ''}", content)]


def _payload(part: message.Message) -> bytes:
    payload = part.get_payload(decode=True)
    content = payload if isinstance(payload, bytes) else b""
    if any(isinstance(each, InvalidBase64LengthDefect) for each in part.defects):  # so it came back undecoded
        return base64.b64decode(re.sub(rb"[^A-Za-z0-9+/]", b"", content)[:-1] + b"==")
    return content


def _parts(part: message.Message) -> Iterator[message.Message]:
    return (each for each in part.get_payload() if isinstance(each, message.Message))


def _best(versions: list[str]) -> str:
    first, longest = next(iter(versions), ""), max(versions, key=len, default="")
    return longest if len(first) < min(A_STUB, len(longest) / 2) else first


def _text(part: message.Message, content: bytes) -> str:
    text = with_plain_lines(_decoded(content[:MAX_TEXT_BYTES], part.get_content_charset("")))
    if part.get_content_subtype() == "html":
        from agents.isolation.html.pages import read_letter  # slow to import

        text = read_letter(text)
    elif str(part.get_param("format")).lower() == "flowed":
        joint = "" if str(part.get_param("delsp")).lower() == "yes" else " "
        text = re.sub(r"(?m)(?<!^--) \n(?![>\n])", joint, text)
    text = "\n".join(line.rstrip() for line in PADDING.sub("", text).split("\n"))
    cut = f"\n[Only the first {MAX_TEXT_BYTES // 10**6} MB were read.]" * (len(content) > MAX_TEXT_BYTES)
    return re.sub(r"\n{3,}", "\n\n", text).strip() + cut


def _decoded(content: bytes, charset: str) -> str:
    """Believe the label if it fits. Only the last character may be broken, by a cut."""
    with suppress(LookupError, ValueError):
        text = content.decode(SUPERSETS.get(charset, charset), "replace")
        if "\ufffd" not in text[:-1] or text.count("\ufffd") * 20 < sum(each > "\x7f" for each in text):
            return text
    return decode(content)
