"""Reading a service's answer: as text in its charset or as a file, and with the secrets masked."""

import asyncio
import codecs
import contextlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import aiohttp
from multidict import CIMultiDict
from yarl import URL

from agents.isolation.readers import Unreadable, run_reader
from agents.services.files import File
from agents.tools.downloads import without_secrets
from jobs.files.workspace import MAX_FILE_BYTES
from jobs.text.encodings import BYTE_ORDER_MARK, decode, is_binary, marked_encoding
from jobs.text.masks import MASK

SHOWN_HEADERS = re.compile(
    r"link|location|retry-after|content-range|.*(total|pag(e|ing|ination)|cursor|continuation).*"
    r"|.*\b(next|more|count|offset)\b.*",
    re.IGNORECASE,
)
FILE_TYPES = re.compile(r"(audio|font|image|video)/.*|application/(pdf|rtf|msword|.*zip)")
# Servers give the first two by default, whatever they send. The others are Python's, and no charsets.
DOUBTED_CHARSETS = ("ascii", "iso8859-1", "idna", "punycode", "unicode-escape", "raw-unicode-escape")
SELECT_SECONDS = 10


@dataclass(frozen=True)
class ServiceResponse:
    status: int
    reason: str
    headers: Mapping[str, str]
    text: str = ""
    file: File | None = None  # an attachment that is text has `text` too
    remark: str = ""  # on what is missing
    broke_off: bool = False

    @property
    def head(self) -> str:
        """Its status, and the headers that say where to go on."""
        shown = [f"{name}: {value}" for name, value in self.headers.items() if SHOWN_HEADERS.fullmatch(name)]
        return "\n".join([f"HTTP {self.status} {self.reason}".strip(), *shown])

    async def parsed(self) -> Any:
        """Return it as a JSON value, or raise Unreadable."""
        try:
            return await asyncio.to_thread(lambda: json.loads(_as_json(self.text)))
        except (ValueError, RecursionError):
            raise Unreadable("is not JSON") from None

    async def selected(self, expression: str = "@") -> str:
        """Return a part of it as JSON, or raise Unreadable. JMESPath can take unbounded memory."""
        given = await asyncio.to_thread(_as_json, self.text)
        part = await run_reader("agents.isolation.selector", expression, given=given, seconds=SELECT_SECONDS)
        return part.decode()


def _as_json(text: str) -> bytes:
    """Quote the masks that stand where a number was, such as an account's that is also a secret header."""
    if MASK in text:
        token = r'("(?:[^"\\]++|\\.)*+"?)|[-\d.*]++'
        text = re.sub(
            token, lambda found: f'"{found[0]}"' if not found[1] and MASK in found[0] else found[0], text
        )
    return text.encode(errors="replace")


def location_of(answer: aiohttp.ClientResponse) -> str:
    with contextlib.suppress(KeyError, ValueError):
        return str(answer.url.join(URL(answer.headers["Location"], encoded=True)).with_fragment(None))
    return ""


async def read_answer(
    answer: aiohttp.ClientResponse, secrets: re.Pattern[str], longest_text: int
) -> ServiceResponse:
    headers = CIMultiDict((name, secrets.sub(MASK, value)) for name, value in answer.headers.items())
    if location := location_of(answer):
        headers["Location"] = secrets.sub(MASK, location)
    found = ServiceResponse(answer.status, secrets.sub(MASK, answer.reason or ""), headers)
    try:
        content = await read_on(answer, b"", longest_text)
        if (
            is_file := answer.status < 300
            and bool(content)
            and (_is_attached(answer) or not _is_text(answer, content))
        ):
            content = await read_on(answer, content, MAX_FILE_BYTES)
    except aiohttp.ClientError:
        return replace(found, remark="The rest of the answer was lost.", broke_off=True)
    if is_file and len(content) > MAX_FILE_BYTES:
        return replace(
            found, remark=f"It is a file of more than {MAX_FILE_BYTES // 10**6} MB, and was not saved."
        )
    found = await asyncio.to_thread(_with_text, found, answer, content, secrets, longest_text)
    return await asyncio.to_thread(_with_file, found, answer, content, secrets) if is_file else found


async def read_on(answer: aiohttp.ClientResponse, so_far: bytes, limit: int) -> bytes:
    """Read more of the body, until it ends or is longer than the limit."""
    chunks, size = [so_far], len(so_far)
    while size <= limit and (chunk := await answer.content.read(1 << 18)):
        chunks.append(chunk)
        size += len(chunk)
    return b"".join(chunks)


def _is_attached(answer: aiohttp.ClientResponse) -> bool:
    """Some APIs call all their JSON an attachment, to keep browsers from showing it."""
    disposition = answer.content_disposition
    return bool(disposition and disposition.type == "attachment" and "json" not in answer.content_type)


def _is_text(answer: aiohttp.ClientResponse, content: bytes) -> bool:
    if FILE_TYPES.fullmatch(answer.content_type) or content.startswith(b"%PDF-"):
        return False
    return not is_binary(content) or (answer.charset or "").lower().startswith(("utf-16", "utf-32"))


def _decoded(content: bytes, charset: str | None) -> str:
    """A byte order mark comes first, then the declared charset if the bytes fit it, and then a guess."""
    with contextlib.suppress(LookupError, ValueError):
        codec = codecs.lookup(marked_encoding(content) or charset or "utf-8").name
        if codec not in DOUBTED_CHARSETS:
            return content.decode(codec).removeprefix(BYTE_ORDER_MARK)
        if codec == "iso8859-1":
            return decode(content, among=("utf-8", "cp1252"))
    return decode(content)


def _with_text(
    found: ServiceResponse,
    answer: aiohttp.ClientResponse,
    content: bytes,
    secrets: re.Pattern[str],
    limit: int,
) -> ServiceResponse:
    if not _is_text(answer, content):
        return replace(found, remark=f"{len(content):,} bytes that are not text" if content else "")
    text = secrets.sub(MASK, _decoded(content[:limit], answer.charset))
    if len(content) > limit:  # the cut may have gone through a key
        return replace(found, text=text[:-10_000], remark=f"Only the first {limit // 10**6} MB were read.")
    return replace(found, text=text)


def _with_file(
    found: ServiceResponse, answer: aiohttp.ClientResponse, content: bytes, secrets: re.Pattern[str]
) -> ServiceResponse:
    if MASK in found.text and b"\0" in content:
        content = _decoded(content, answer.charset).encode()  # no search of the bytes finds a key in UTF-16
    name = (answer.content_disposition and answer.content_disposition.filename) or answer.url.name
    file = File(secrets.sub(MASK, name), answer.content_type, without_secrets(content, secrets))
    return replace(found, file=file, remark=found.remark if found.text else "")
