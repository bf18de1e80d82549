"""The paths of a service's calls. No spelling of one leads off the base URL."""

import re
import unicodedata
from urllib.parse import quote, unquote

from yarl import URL

from jobs.models import Service

MAX_PATH_LENGTH, MAX_DECODINGS = 8000, 4


def checked_path(path: str) -> str:
    """Return the path and query as they follow the base URL. Raise ValueError if they lead elsewhere."""
    if len(path) > MAX_PATH_LENGTH:
        raise ValueError(f"May have {MAX_PATH_LENGTH:,} characters at most")
    if re.match(r"[a-z][a-z0-9+.-]*://|//", path, re.IGNORECASE):
        raise ValueError("Give a path such as /issues, or an address under the service's base URL")
    if re.search(r"[#\x00-\x1f\x7f-\x9f]", path):
        raise ValueError("May not hold a # or a control character")
    route, _, query = path.partition("?")
    if re.search(r"%(?:25)*(?:u[0-9a-f]{4}|00|c[01]|e0%80|f0%80)", route, re.IGNORECASE):
        raise ValueError("May not hold %00, %u or overlong UTF-8, which servers read in different ways")
    if _climbs(route):
        raise ValueError("May not hold . or .. as a step, in any spelling, since it could leave the service")
    if any(overrides_method(unquote(each)) for each in re.split("[&;]", query)):
        raise ValueError("May not override the method")
    return path if path.startswith(("/", "?")) or not path else f"/{path}"


def overrides_method(pair: str) -> bool:
    """Whether some servers would take this NAME=VALUE, in a query or a form, for the request's method."""
    return bool(re.match(r" *[_. +\[]method(=|\[|\])", pair, re.IGNORECASE))


def decoded(route: str) -> str:
    for _ in range(MAX_DECODINGS):
        route = unicodedata.normalize("NFKC", unquote(route))
    return route


def _climbs(route: str) -> bool:
    """Whether any server might read a step as `..`. Some decode twice, or accept a backslash or `..;`."""
    route = decoded(route)
    return unquote(route) != route or bool(
        re.search(r"(?:^|[/\\])[\s\0]*\.[\s\0]*\.?[\s\0]*(?:$|[/\\;?#])", route)
    )


def path_within(service: Service, address: str) -> str | None:
    """Return what follows the base URL in a whole address, or None if that is elsewhere."""
    rest = address.removeprefix(_base_of(service))
    return rest if rest != address and rest[:1] in ("", "/", "?") else None


def url_for(service: Service, path: str) -> URL:
    return URL(_base_of(service) + quote(checked_path(path), safe="/%?:@!$&'()*+,;=[]"), encoded=True)


def _base_of(service: Service) -> str:
    return str(URL(service.base_url)).rstrip("/")
