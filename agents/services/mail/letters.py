"""Addresses, and outgoing mail. No text that a model or a stranger wrote can add a header or a recipient."""

import mimetypes
import re
from collections.abc import Sequence
from dataclasses import dataclass
from email import policy
from email.header import Header
from email.message import EmailMessage
from email.utils import formataddr, formatdate, make_msgid
from functools import cached_property

from yarl import URL

# With no quotes, and no % or !, by which some servers pass mail on to another address.
LOCAL_PART = re.compile(r"(?!.*=\?)[\w#$&'*+/=?^`{|}~.-]{1,64}")
DOMAIN = re.compile(r"(?:[a-z0-9_-]{1,63}\.){0,10}[a-z0-9-]{1,63}")


def checked_address(given: str) -> str:
    """Return the address with its domain in ASCII, where a look-alike shows, or raise ValueError."""
    local, _, domain = given.rpartition("@")
    try:
        domain = URL.build(scheme="smtp", host=domain).raw_host or ""
    except ValueError:
        domain = ""
    if not (LOCAL_PART.fullmatch(local) and DOMAIN.fullmatch(domain)):
        raise ValueError("Give one plain address, such as ann@example.com")
    return f"{local}@{domain}"


@dataclass(frozen=True)
class Letter:
    sender: str
    sender_name: str
    to: Sequence[str]
    cc: Sequence[str]
    subject: str
    body: str
    thread: Sequence[str] = ()  # the ids of the messages that it follows, oldest first
    attachments: Sequence[tuple[str, bytes]] = ()

    @property
    def recipients(self) -> list[str]:
        return list(dict.fromkeys([*self.to, *self.cc]))

    @property
    def needs_utf8(self) -> bool:
        return not "".join([self.sender, *self.recipients]).isascii()

    @cached_property
    def message_id(self) -> str:
        return make_msgid(domain=self.sender.rpartition("@")[2])

    def as_bytes(self) -> bytes:
        message = EmailMessage(policy.SMTP.clone(cte_type="7bit", refold_source="none", utf8=self.needs_utf8))
        headers = {
            "From": formataddr((self.sender_name, self.sender)) if self.sender.isascii() else self.sender,
            "To": ",\n ".join(self.to),
            "Cc": ",\n ".join(self.cc),
            "Subject": _encoded(self.subject),
            "Date": formatdate(usegmt=True),
            "Message-ID": self.message_id,
            "In-Reply-To": "".join(self.thread[-1:]),
            "References": "\n ".join(self.thread),
        }
        for name, value in headers.items():
            if value:  # raw, or the library would decode what looks encoded, and encode a long id
                message.set_raw(name, value)
        message.set_content(self.body)
        for name, content in self.attachments:
            kind, packing = mimetypes.guess_type(name)
            is_plain = kind and not packing and not kind.startswith("message/")  # which allows no base64
            main, _, sub = (kind if kind and is_plain else "application/octet-stream").partition("/")
            message.add_attachment(content, main, sub, filename=re.sub(r"=\?|[^\S ]", "_", name))
        return message.as_bytes()


def _encoded(subject: str) -> str:
    subject = " ".join(subject.split())
    is_plain = re.fullmatch(r"[ -~]*", subject) and not re.search(r"=\?|\S{900}", subject)
    return Header(subject, "us-ascii" if is_plain else "utf-8", header_name="Subject").encode()
