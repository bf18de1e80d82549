"""Reading settings from the environment and from `.env`, with errors that name the variable."""

import contextlib
import io
import math
import os
import secrets
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import SplitResult, parse_qsl, urlencode, urlsplit

import psycopg
from django.core.exceptions import ImproperlyConfigured
from dotenv.parser import parse_stream
from psycopg.conninfo import conninfo_to_dict

from jobs.decoding import decode


def read_dotenv(path: Path) -> dict[str, str]:
    """Values are taken as they stand: a `$` in a key or a password is not a variable."""
    if not path.is_file():
        return {}
    values = {}
    for binding in parse_stream(io.StringIO(decode(path.read_bytes()), newline=None)):
        if binding.error or (binding.key and binding.value is None):
            text = binding.original.string
            line = binding.original.line + text[: len(text) - len(text.lstrip())].count("\n")
            raise ImproperlyConfigured(f"Line {line} of {path} is not NAME=value, or has an unclosed quote.")
        if binding.key and binding.value is not None:
            values[binding.key] = binding.value
    return values


def text(name: str, default: str = "") -> str:
    return os.environ.get(name, "").strip() or default


def key(name: str) -> str:
    if not all("!" <= character <= "~" for character in text(name)):
        raise ImproperlyConfigured(f"{name} holds a space, a curly quote or the like, which no key does.")
    return text(name)


def items(name: str) -> list[str]:
    return text(name).replace(",", " ").split()


def number(name: str) -> float | None:
    try:
        value = float(text(name)) if text(name) else None
    except ValueError:
        value = math.nan
    if value is not None and not 0 < value < math.inf:
        raise ImproperlyConfigured(f"{name} must be a number above 0, not {text(name)!r}.")
    return value


def flag(name: str) -> bool:
    if text(name).lower() not in ("", "0", "1", "false", "true"):
        raise ImproperlyConfigured(f"{name} must be true or false, not {text(name)!r}.")
    return text(name).lower() in ("1", "true")


def choice(name: str, *options: str) -> str:
    """The first option is the default."""
    if (value := text(name, options[0]).lower()) not in options:
        raise ImproperlyConfigured(
            f"{name} must be {' or '.join(filter(None, options))}, not {text(name)!r}."
        )
    return value


def megabytes(name: str, default: int) -> int:
    return int((number(name) or default) * 1_000_000)


def url(name: str, *schemes: str) -> str:
    parts = _split(text(name))
    if text(name) and not (parts and parts.scheme in schemes and parts.hostname):
        raise ImproperlyConfigured(f"{name} must be an address that begins with {' or '.join(schemes)}://")
    return text(name)


def redis_url(name: str) -> str:
    """For TLS, the checks are spelled out in the address, since Kombu makes none unless it is told to."""
    parts = urlsplit(url(name, "redis", "rediss"))
    if parts.scheme != "rediss":
        return text(name)
    options = {"ssl_cert_reqs": "required", "ssl_check_hostname": "true"} | dict(parse_qsl(parts.query))
    if options["ssl_cert_reqs"] not in ("required", "none"):
        raise ImproperlyConfigured(f"{name}: ssl_cert_reqs must be required or none.")
    for option in ("ssl_ca_certs", "ssl_certfile", "ssl_keyfile"):
        if option in options and not Path(options[option]).is_file():
            raise ImproperlyConfigured(f"{name}: {option} names {options[option]}, which is not a file.")
    return parts._replace(query=urlencode(options)).geturl()


def hosts_with_ports(name: str) -> set[tuple[str, int]]:
    found = set()
    for item in items(name):
        parts = _split(f"//{item}")
        if not (parts and parts.hostname and parts.port) or parts.path:
            raise ImproperlyConfigured(f"{name} lists host:port pairs, and {item!r} is not one.")
        found.add((parts.hostname, parts.port))
    return found


def _split(address: str) -> SplitResult | None:
    try:
        parts = urlsplit(address)
        return parts if parts.port != 0 else None
    except ValueError:
        return None


def postgresql(name: str) -> dict[str, Any]:
    """The variable's connection parameters, by libpq's names."""
    try:
        parameters = conninfo_to_dict(text(name)) if text(name).startswith("postgres") else {}
    except psycopg.Error:  # whose message may quote the password
        parameters = {}
    if not parameters.get("dbname"):
        raise ImproperlyConfigured(f"{name} must look like postgres://user:password@host:5432/database.")
    return parameters


def data_folder(name: str, default: str) -> Path:
    folder = Path(text(name, default)).expanduser().resolve()
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise ImproperlyConfigured(f"{name}: cannot make the folder {folder}: {error.strerror}.") from None
    return folder


def kept_secret(path: Path, make: Callable[[], str] = lambda: secrets.token_urlsafe(48)) -> str:
    """Made once and kept in a private file. Processes that start together all get the same one."""
    if not path.exists():
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:
            draft.write(make())
            draft.flush()
            os.fsync(draft.fileno())
            with contextlib.suppress(FileExistsError):
                os.link(draft.name, path)
    return path.read_text().strip()
