"""What a request does: what its method says, unless the operator has declared otherwise for its path."""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import parse_qs

from agents.services.http.paths import decoded
from jobs.models import Service
from jobs.rights import EFFECTS, Effect

DECLARATION = re.compile(r"(GET|POST|PUT|PATCH) (/[^\s?#]*)")
WILDCARD = re.compile(r"(\*\*|\*|\{[^{}/]*\})")
# The keyword with what must follow it, wherever it stands, since servers differ over strings and comments.
MUTATION = re.compile(r"(?<![A-Za-z_$])mutation(?!\w)[\s\0- ,\ufeff]*+\w*+[\s\0- ,\ufeff]*+[({@#]", re.ASCII)
STORED_OPERATION = re.compile(r"extensions.*|documentId|doc_id|queryId|operationId|id")


def checked_declarations(effects: dict[str, Any]) -> dict[str, Any]:
    for request in effects:
        if not DECLARATION.fullmatch(request) or len(WILDCARD.findall(request)) > 8 or "**" in request[:-1]:
            example = "such as 'POST /search' or 'PUT /issues/*/lock', with ** only at its end"
            raise ValueError(f"{request[:100]!r} is not GET, POST, PUT or PATCH and a path, {example}")
    return effects


def effect_of(service: Service, method: str, path: str, body: Any = None) -> Effect:
    """The gravest of the declarations that fit holds. Nothing makes a GraphQL mutation a read."""
    route, _, query = path.partition("?")
    declared = [
        effect
        for request, effect in service.options.effects.items()
        if request.startswith(f"{method} ") and _fits(request.partition(" ")[2], route, effect)
    ]
    effect: Effect = max(declared, key=EFFECTS.index, default="read" if method == "GET" else "mutate")
    if effect != "read":
        return effect
    given = [body, parse_qs(query), parse_qs(query, separator=";")]
    is_graphql = bool(re.search("graphql|gql", f"{service.base_url}{decoded(route)}", re.IGNORECASE))
    if (is_graphql or method != "GET") and any(map(MUTATION.search, _texts_in(given))):
        return "mutate"
    return "mutate" if method != "GET" and is_graphql and _names_stored_operation(given) else "read"


def _fits(pattern: str, route: str, effect: Effect) -> bool:
    """A path is a read only as it is declared, and a change in any spelling that a server may take."""
    if effect == "read":
        is_plain = decoded(route).count("/") == route.count("/") and not re.search(r"[;\\]", decoded(route))
        return is_plain and bool(re.fullmatch(_as_regex(pattern.rstrip("/")), route.rstrip("/")))
    whole = f"{_as_regex(_loosely(pattern))}(\\.\\w*)?"  # Rails and others take any path with .json too
    return any(
        re.fullmatch(whole, _loosely(each)) for each in (route, re.sub("(?i)%(25)*(2f|5c|3b)", "_", route))
    )


def _loosely(route: str) -> str:
    steps = (step.partition(";")[0].strip() for step in re.split(r"[/\\]", decoded(route).casefold()))
    return "".join(f"/{step}" for step in steps if step)


def _as_regex(pattern: str) -> str:
    parts = WILDCARD.split(pattern.removesuffix("/**"))
    regex = "".join(
        (".*" if part == "**" else "[^/]+") if index % 2 else re.escape(part)
        for index, part in enumerate(parts)
    )
    return f"{regex}(/.*)?" if pattern.endswith("/**") else regex


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
        if "\\" in value:  # it may be JSON within a form's field
            yield re.sub(r"\\u([0-9a-fA-F]{4})|\\[nrt]", lambda found: chr(int(found[1] or "a", 16)), value)
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(inner)


def _names_stored_operation(value: Any) -> bool:
    """Only the server knows what a persisted query does."""
    if isinstance(value, list):
        return any(map(_names_stored_operation, value))
    return isinstance(value, dict) and any(map(STORED_OPERATION.fullmatch, value))
