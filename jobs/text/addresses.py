"""Finding web addresses in text, and telling whether two of them would send the same request."""

import ipaddress
import json
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import NamedTuple

from django.core.exceptions import ValidationError
from publicsuffixlist import PublicSuffixList
from yarl import URL

from jobs.text.storable import map_strings

MAX_LENGTH = 4_000
PUNCTUATION = r"«»\u2014\u201c-\u201e\u2039\u203a\u3001\u3002\u3008-\u3011\uff08\uff09\uff0c\uff1b"
LETTER = rf"""[^\s<>()\[\]"`|{PUNCTUATION}]"""
BRACKETED = rf"\({LETTER}*\)|\[{LETTER}*\](?!\()"
LINK = re.compile(rf"https?://(?:\[[\da-f:.]+\])?(?:{LETTER}|{BRACKETED})*", re.IGNORECASE)
# As people write them: example.com/prices.
BARE = re.compile(
    rf"(?<![\w@./-])(?:[\w-]{{1,63}}\.){{1,10}}[a-z]{{2,24}}\b(?::\d+)?(?:[/?](?:{LETTER}|{BRACKETED})*)?",
    re.IGNORECASE,
)
# What a chat service may link and that can carry data. A name such as report.pdf cannot.
PREVIEWED = re.compile(
    rf"{LINK.pattern}|(?<![\w.-])(?<!\w@)(?:"
    rf"(?:[\w-]+\.)+[\w-]+(?::\d+)?[/?](?=\S{{0,{MAX_LENGTH}}}?\w)(?:{LETTER}|{BRACKETED})*"
    r"|(?:[\w-]+\.){2,}[^\W\d_]{2,}[\w-]*)",
    re.IGNORECASE,
)
# Punctuation, emphasis, a possessive or a footnote's mark.
TAIL = re.compile(r"(?:[.,;:!?*_~'…\u2018\u2019]|['\u2019]s|\[\^?\d[\d,-]*\])\Z")
HOST = re.compile(r"\*|(?:\*\.)?(?:[\w-]+(?:\.[\w-]+)*|\[[\da-f:.]+\])(?::\d{1,5})?", re.IGNORECASE)
ESCAPE = re.compile(r'\\(?:u[0-9a-fA-F]{4}|["\\/bfnrt])')
NUMBERED = re.compile(r"([^=]+=)([0-9]{1,9})")


class Address(NamedTuple):
    """What a server learns from a request. The scheme, `www.` and a last slash are too little to matter."""

    host: str
    port: int | None  # None for the scheme's own
    login: tuple[str | None, str | None]
    path: str
    query: str

    def covers(self, other: "Address") -> bool:
        """Whether `other` is this address, or a path above it."""
        is_above = other[:3] == self[:3] and not other.query and f"{self.path}/".startswith(f"{other.path}/")
        return other == self or is_above

    def precedes(self, other: "Address") -> bool:
        """Whether `other` is the next page of this one: a number in its query is higher by one."""
        if other[:4] != self[:4]:
            return False
        own, wanted = self.query.split("&"), other.query.split("&")
        if not any(each.startswith("page=") for each in own) and "page=2" in wanted:
            own = [*filter(None, own), "page=1"]  # a first page often has no number
        numbers = [(at, found) for at, each in enumerate(own) if (found := NUMBERED.fullmatch(each))]
        return any(wanted == [*own[:at], f"{n[1]}{int(n[2]) + 1}", *own[at + 1 :]] for at, n in numbers)

    @property
    def site(self) -> str:
        """What one owner controls, whatever its subdomains and ports: example.co.uk, or an IP address."""
        try:
            address = ipaddress.ip_address(self.host)
        except ValueError:
            return _suffixes().privatesuffix(self.host) or self.host
        return str(ipaddress.ip_network((address, 48), strict=False) if address.version == 6 else address)


@cache
def _suffixes() -> PublicSuffixList:
    """Without the list's private part, under which a hosting service gives anyone many names for nothing."""
    return PublicSuffixList(only_icann=True)


def parse(text: str) -> Address | None:
    """Parse an address with the parser that fetches use, so that equal results mean equal requests."""
    if not (url := _url(text)):
        return None
    host, port = (url.raw_host or "").removeprefix("www."), None if url.is_default_port() else url.port
    login = url.raw_user, url.raw_password
    return Address(host, port, login, url.raw_path.removesuffix("/"), url.raw_query_string)


def _url(text: str) -> URL | None:
    try:
        url = URL(text.strip() if "://" in text else f"https://{text.strip()}")
        return url if url.host and url.port else None
    except ValueError:
        return None


def addresses_in(value: object, *, bare: bool = False, cells: bool = False) -> list[str]:
    """Find the addresses in a text or a JSON value, each with and without any trailing punctuation.

    `bare` also finds those with no scheme. With `cells`, a comma or a semicolon may end one, as in CSV.
    """
    found: list[str] = []
    if not bare and "://" not in str(value):
        return found

    def search(text: str) -> str:
        found.extend(LINK.findall(text) if "://" in text else ())
        found.extend(BARE.findall(text) if bare else ())
        return text

    map_strings(value, search)
    if cells:
        map_strings(value, lambda text: search(re.sub("[,;]", " ", text)))
    return list(dict.fromkeys(form for each in found if len(each) <= MAX_LENGTH for form in readings(each)))


def unescaped(text: str) -> str:
    """Undo JSON's escapes, in which servers write an address as https:\\/\\/ or its & as \\u0026."""
    return ESCAPE.sub(lambda found: json.loads(f'"{found[0]}"'), text)


def may_name(text: str, host: str) -> bool:
    """A quick test, before parsing. A host that is not ASCII has two spellings."""
    return host in text.lower() or ("xn--" in host and not text.isascii())


def readings(link: str) -> Iterator[str]:
    yield link
    while tail := TAIL.search(link):
        yield (link := link[: tail.start()])


def is_on(hosts: Iterable[str], text: str) -> bool:
    """Whether the address is on one of the hosts. A host with no port stands for all of its ports."""
    url = None if "\\" in text else _url(text)  # parsers disagree on where a backslash ends the host
    return any(host == "*" or (url is not None and _matches(host, url)) for host in hosts)


def _matches(pattern: str, url: URL) -> bool:
    wanted, host = URL(f"//{pattern.removeprefix('*.')}"), url.raw_host or ""
    is_host = host.endswith(f".{wanted.raw_host}") if pattern.startswith("*.") else host == wanted.raw_host
    return is_host and wanted.explicit_port in (None, url.port)


def validate_hosts(hosts: object) -> None:
    if not isinstance(hosts, list):
        raise ValidationError("Give a list of hosts.")
    for host in hosts:
        if not (isinstance(host, str) and HOST.fullmatch(host) and (host == "*" or _url(host.lstrip("*.")))):
            raise ValidationError(f"{host!r} is not like example.com, example.com:8443, *.example.com or *.")


def defanged(text: str, is_allowed: Callable[[str], bool]) -> str:
    """Write other addresses as `https[:]//example[.]com`, which no chat service opens for a preview."""

    def rewrite(found: re.Match[str]) -> str:
        link, following = found[0], text[found.end() : found.end() + MAX_LENGTH].partition(" ")[0]
        if not (kept := len(link) <= MAX_LENGTH and next(filter(is_allowed, readings(link)), "")):
            return re.sub(r"\.(?=\w)|:(?=//)", r"[\g<0>]", link)
        rest = link.removeprefix(kept)
        runs_on = re.match(r"\S*\w", rest + following)  # a service might take that for part of the address
        return f"{kept} {rest}" if runs_on else link

    return PREVIEWED.sub(rewrite, text)


def is_on_all(host_lists: Iterable[Iterable[str]], text: str) -> bool:
    """Whether there are lists of hosts, and each has the address's."""
    return {is_on(hosts, text) for hosts in host_lists} == {True}
