"""Reading settings from the environment and from `.env`, with errors that name the variable."""

import contextlib
import io
import math
import os
import secrets
import tempfile
from collections.abc import Callable, Collection
from dataclasses import fields
from pathlib import Path
from typing import Any
from urllib.parse import SplitResult, parse_qsl, urlencode, urlsplit

from django.core.exceptions import ImproperlyConfigured
from dotenv.parser import parse_stream

from agents.presets import CLOUDS, PRESETS
from jobs import extras
from jobs.defaults import MEGABYTE, Settings
from jobs.text.encodings import UNICODE, decode

WITHOUT_VARIABLE = ("stand_alone", "home", "tracing", "blocking_threads", "idle_transaction_seconds")
# What the providers' own libraries read, besides NAME_API_KEY.
OTHER_KEY_VARIABLES = {"GEMINI": "GOOGLE_API_KEY", "BEDROCK": "AWS_BEARER_TOKEN_BEDROCK"}


def nightcrew_settings() -> dict[str, Any]:
    """The settings that variables set. One that is not named here is read by its name and its type."""
    given: dict[str, Any] = {
        **_search(),
        "redis_url": redis_url("REDIS_URL"),
        "connections": _connections(),
        "models": _models(),
        "daily_limits": _installation_limits("NIGHTCREW_DAILY"),
        "user_daily_limits": _limits("NIGHTCREW_USER_DAILY"),
        "subject_daily_limits": _subject_limits("NIGHTCREW_SUBJECT_DAILY"),
        "private_hosts": hosts_with_ports("NIGHTCREW_PRIVATE_HOSTS"),
        "workspace_bytes": count("NIGHTCREW_WORKSPACE_MB", MEGABYTE),
        "sandbox": choice("NIGHTCREW_SANDBOX", "bubblewrap", "none"),
        "sandbox_memory_bytes": count("NIGHTCREW_SANDBOX_MEMORY_MB", MEGABYTE),
        "public_url": url("NIGHTCREW_PUBLIC_URL", "http", "https").rstrip("/"),
        "ping_url": url("NIGHTCREW_PING_URL", "http", "https"),
        "flower_url": url("NIGHTCREW_FLOWER_URL", "http", "https"),
    }
    readers: dict[object, Callable[[str], object]]
    readers = {int: count, float: number, bool: flag, str: text, Collection[str]: items}
    for setting in fields(Settings):
        if setting.name not in (*given, *WITHOUT_VARIABLE, "retention_days"):
            given[setting.name] = readers[setting.type](_variable(setting.name))
    return {name: value for name, value in given.items() if value} | _retention("NIGHTCREW_RETENTION_DAYS")


def _variable(setting: str) -> str:
    return f"NIGHTCREW_{setting.upper()}"


def _connections() -> dict[str, dict[str, str]]:
    found = {}
    for name in map(str.upper, [*PRESETS, *CLOUDS]):
        if name.lower() in CLOUDS and not text(f"{name}_BASE_URL"):
            continue
        api_key = key(f"{name}_API_KEY") or key(OTHER_KEY_VARIABLES.get(name, f"{name}_API_KEY"))
        given = {"base_url": url(f"{name}_BASE_URL", "http", "https"), "api_key": api_key}
        if "@" in urlsplit(given["base_url"]).netloc:
            raise ImproperlyConfigured(f"Leave the login out of {name}_BASE_URL: it is not kept secret.")
        if any(given.values()):
            found[name.lower()] = given
    return found


def _models() -> dict[str, str]:
    prefix = "NIGHTCREW_MODEL_"
    roles = {name.removeprefix(prefix).lower(): text(name) for name in os.environ if name.startswith(prefix)}
    return roles | {"default": text("NIGHTCREW_MODEL")}


def _limits(prefix: str) -> dict[str, float | None]:
    return {"tokens": number(f"{prefix}_TOKENS"), "cost": number(f"{prefix}_COST")}


def _installation_limits(prefix: str) -> dict[str, float | None]:
    """An unset cost is left out, so that the default ceiling applies."""
    if text(f"{prefix}_COST").lower() == "none":
        return {"tokens": number(f"{prefix}_TOKENS"), "cost": None}
    try:
        number(f"{prefix}_COST")
    except ImproperlyConfigured as error:
        raise ImproperlyConfigured(f"{error} For no ceiling, write none.") from None
    return {unit: most for unit, most in _limits(prefix).items() if most}


def _subject_limits(prefix: str) -> dict[str, float | None] | None:
    """With neither set, the default holds."""
    return limits if any((limits := _limits(prefix)).values()) else None


def _search() -> dict[str, str]:
    provider = choice("NIGHTCREW_SEARCH", "", "searxng", "brave", "tavily")
    given = {
        "search_url": url("NIGHTCREW_SEARCH_URL", "http", "https"),
        "search_key": key("NIGHTCREW_SEARCH_KEY"),
    }
    needed = "search_url" if provider == "searxng" else "search_key"
    if provider and not given[needed]:
        raise ImproperlyConfigured(f"NIGHTCREW_SEARCH={provider} needs {_variable(needed)}.")
    return given | {"search": provider}


def _retention(name: str) -> dict[str, float | None]:
    if text(name).lower() == "forever":
        return {"retention_days": None}
    return {"retention_days": min(days, 36_500)} if (days := number(name)) else {}


def read_dotenv(path: Path) -> dict[str, str]:
    """Values are taken as they stand: a `$` in a key or a password is not a variable."""
    if not path.is_file():
        return {}
    values = {}
    for binding in parse_stream(
        io.StringIO(decode(path.read_bytes(), among=[*UNICODE, "cp1252"]), newline=None)
    ):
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


def count(name: str, unit: int = 1) -> int | None:
    return max(1, int(value * unit)) if (value := number(name)) else None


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
    if problem := extras.missing("postgresql"):
        raise ImproperlyConfigured(f"{name} is set. {problem}")
    import psycopg
    from psycopg.conninfo import conninfo_to_dict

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
