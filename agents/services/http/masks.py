"""Recognising a service's secrets in its answers."""

import base64
import contextlib
import re
from collections.abc import Iterable

# A shorter value is masked only if its header's name marks it as a secret. Masking "1" would garble answers.
SHORTEST_SECRET = 8
CREDENTIAL = re.compile(r"auth|key|token|secret|pass|cookie|sign", re.IGNORECASE)
PLAIN_HEADERS = re.compile(r"accept.*|content-type|prefer|user-agent|.*version", re.IGNORECASE)
ENTITIES = {"&": "amp", "<": "lt", ">": "gt", '"': "quot", "'": "apos"}


def spellings_of(headers: Iterable[tuple[str, str]]) -> re.Pattern[str]:
    """Match each secret, and each credential within one, however JSON, a URL or HTML escapes it."""
    secrets = set()
    for name, value in headers:
        scheme, _, credential = value.rpartition(" ")
        parts = {value, credential, *re.findall(r"""=["']?([^\s"';,=]+)""", value)}
        if scheme.lower() == "basic":
            with contextlib.suppress(ValueError):
                login = base64.b64decode(credential).decode()
                parts |= {login, *login.split(":", 1)}
        if not PLAIN_HEADERS.fullmatch(name):
            secrets |= {each for each in parts if len(each) >= SHORTEST_SECRET}
            secrets |= {credential} if CREDENTIAL.search(name) else set()
    longest_first = sorted(filter(None, secrets), key=len, reverse=True)
    return re.compile("|".join("".join(map(_spellings, each)) for each in longest_first) or "(?!)")


def _spellings(character: str) -> str:
    if character.isalnum():
        return character
    code, entity = ord(character), f"|&{ENTITIES[character]};" if character in ENTITIES else ""
    plain = r"[ +]" if character == " " else re.escape(character)
    return (
        rf"(?i:\\{{0,4}}{plain}|%(?:25)?{code:02x}|\\{{1,4}}u{code:04x}|&#0*{code};|&#x0*{code:x};{entity})"
    )
