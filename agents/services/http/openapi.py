"""A reader's program. It takes an OpenAPI 3 or Swagger 2 description, and writes its operations as JSON."""

import json
import re
import sys
from collections.abc import Iterator
from dataclasses import astuple, dataclass
from itertools import islice
from typing import Any
from urllib.parse import unquote, urljoin, urlsplit

from agents.isolation.refusal import refuse
from agents.schemas import resolve

METHODS = {  # with the words that people use for each
    "get": "get read list show find",
    "post": "create add new send",
    "put": "replace set update",
    "patch": "update change edit",
    "delete": "delete remove",
}
MAX_HOPS, MAX_ENUM = 20, 12
# How much of each is written out: the levels of nesting, and the schemas in all.
BODY, RETURNS, PARAMETER = (3, 100), (2, 50), (2, 20)

Node = dict[str, Any]


@dataclass(frozen=True)
class Operation:
    method: str
    path: str  # after the base URL
    summary: str
    keywords: str  # what else it is found by
    details: str


@dataclass(frozen=True)
class _Located:
    method: str
    server: str
    template: str
    item: Node


def main(address: str, base_url: str) -> None:
    try:
        operations = operations_of(parse_description(sys.stdin.buffer.read().decode()), address, base_url)
    except ValueError as error:
        refuse(str(error))
    json.dump(list(map(astuple, operations)), sys.stdout)


def parse_description(text: str) -> Node:
    """Raise ValueError, with a reason that follows "It", if it is not one."""
    try:
        found = json.loads(text) if text.lstrip().startswith("{") else _from_yaml(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"is neither JSON nor YAML ({type(error).__name__})") from None
    if not (isinstance(found, dict) and found.keys() & {"openapi", "swagger"} and _get(found, "paths", dict)):
        raise ValueError("is not an OpenAPI or Swagger description with paths")
    return found


def _from_yaml(text: str) -> Any:
    import yaml

    class Loader(yaml.CSafeLoader):
        """YAML 1.1 takes NO for false, and fails at a bare = or an impossible date. Here they stay text."""

        yaml_implicit_resolvers: dict[Any, Any] = {}

    Loader.add_implicit_resolver("tag:yaml.org,2002:bool", re.compile("(?i)(true|false)$"), list("tTfF"))
    Loader.add_implicit_resolver("tag:yaml.org,2002:merge", re.compile("<<$"), ["<"])
    try:
        return yaml.load(text, Loader)
    except yaml.YAMLError as error:
        raise ValueError from error


def operations_of(root: Node, address: str, base_url: str) -> list[Operation]:
    """Return those that can be called under the base URL. `address` is the description's own."""
    located, base = list(_locate(root, address)), urlsplit(base_url)
    if any(urlsplit(each.server).netloc == base.netloc for each in located):
        located = [each for each in located if urlsplit(each.server).netloc == base.netloc]
    steps = _steps(base.path)
    # An installation may be mounted elsewhere than its description says, such as under /api/v3.
    tries = [(steps, True), *((steps[skipped:], False) for skipped in range(len(steps) + 1))]
    for fixed, with_server in tries:
        paths = [
            _after(fixed, f"{urlsplit(each.server).path.rstrip('/') * with_server}{each.template}")
            for each in located
        ]
        if any(paths):
            found = {
                (each.method, each.template): (each, path)
                for each, path in zip(located, paths, strict=True)
                if path
            }
            return [_operation(root, *each) for each in found.values()]
    return []


def _locate(root: Node, address: str) -> Iterator[_Located]:
    swagger = f"//{host}" if (host := _get(root, "host", str)) else ""
    usual = _servers(root) or [f"{swagger}{_get(root, 'basePath', str) or '/'}"]
    for template, given in root["paths"].items():
        item = _followed(given, root)
        for method in METHODS if str(template).startswith("/") else ():
            if isinstance(item.get(method), dict):
                own = _servers(item[method]) or _servers(item) or usual
                yield from (_Located(method, urljoin(address, each), template, item) for each in own)


def _servers(node: Node) -> list[str]:
    urls = []
    for server in _get(node, "servers", list):
        url = _get(server, "url", str)
        for name, variable in _get(server, "variables", dict).items():
            url = url.replace(f"{{{name}}}", _get(variable, "default", str) or f"{{{name}}}")
        urls.append(re.sub(r"[\[\]]", "", url))  # a placeholder such as [host] would be read as IPv6
    return urls


def _steps(path: str) -> list[str]:
    return [step for step in path.split("/") if step]


def _after(fixed: list[str], template: str) -> str:
    """Return what follows these steps in the template, or "" if it does not begin with them."""
    steps = _steps(template)
    pairs = list(zip(fixed, steps, strict=False))
    fits = len(steps) >= len(fixed) and all(own == step or "{" in step for own, step in pairs)
    if not fits or (fixed and not any(own == step for own, step in pairs)):
        return ""
    rest = "/".join(steps[len(fixed) :])
    return f"/{rest}{'/' if rest and template.endswith('/') else ''}"


def _operation(root: Node, located: _Located, path: str) -> Operation:
    node, lines = located.item[located.method], []
    about = _get(node, "description", str)
    summary = _brief(_get(node, "summary", str) or about or _get(node, "operationId", str), 120)
    lines += ["Deprecated."] if node.get("deprecated") is True else []
    lines += [_brief(about, 240)] if about and _brief(about, 120) != summary else []
    given = [
        _followed(each, root) for owner in (located.item, node) for each in _get(owner, "parameters", list)
    ]
    parameters = {(_get(each, "in", str), _get(each, "name", str)): each for each in given}
    for (place, name), parameter in parameters.items():
        if place in ("query", "formData", "body") or (place == "path" and f"{{{name}}}" in path):
            shape = _Shapes(root, BODY if place == "body" else PARAMETER).of(
                parameter.get("schema", parameter)
            )
            label = place if place == "body" else f"{place.removesuffix('Data')} {name}"
            note = _brief(_get(parameter, "description", str), 80)
            lines.append(f"{label}{'*' * (parameter.get('required') is True)}: {shape}{note and f'. {note}'}")
    if content := _content_of(node.get("requestBody"), root):
        lines.append(f"body ({content[0]}): {_Shapes(root, BODY).of(content[1])}")
    keywords = [METHODS[located.method], _get(node, "operationId", str), *_get(node, "tags", list), *lines]
    success = next(
        (each for code, each in _get(node, "responses", dict).items() if str(code)[:1] == "2"), None
    )
    if content := _content_of(success, root):
        lines.append(f"returns: {_Shapes(root, RETURNS).of(content[1])}")
    words = " ".join(each for each in keywords if isinstance(each, str))
    return Operation(located.method.upper(), path, summary, words, "\n".join(lines))


def _content_of(given: Any, root: Node) -> tuple[str, Any] | None:
    """Return a request's or a response's media type and schema, JSON's if it has several."""
    node = _followed(given, root)
    if content := _get(node, "content", dict):
        name = next((each for each in content if "json" in str(each)), next(iter(content)))
        return name, _get(content[name], "schema", dict)
    return ("", node["schema"]) if "schema" in node else None


class _Shapes:
    """Writes one schema briefly, within a budget, since references can be cyclic or stand for millions."""

    def __init__(self, root: Node, budget: tuple[int, int]) -> None:
        self.root, (self.depth, self.left) = root, budget
        self.is_request = budget != RETURNS

    def of(self, given: Any, level: int = 0, hops: int = 0) -> str:
        self.left -= 1
        if self.left < 0 or hops > MAX_HOPS:
            return "…"
        schema = self._merged(given)
        if values := [
            each for each in _get(schema, "enum", list) if not isinstance(each, dict | list | None)
        ]:
            return "|".join(str(each)[:40] for each in values[:MAX_ENUM]) + "|…" * (len(values) > MAX_ENUM)
        if properties := _get(schema, "properties", dict):
            return self._object(properties, _get(schema, "required", list), level, hops)
        if choices := _get(schema, "oneOf", list) or _get(schema, "anyOf", list):
            return " or ".join(dict.fromkeys(self.of(each, level, hops + 1) for each in choices[:4]))
        if "items" in schema:
            return f"[{self.of(schema['items'], level, hops + 1)}]"
        if schema.get("format") in ("binary", "date", "date-time"):
            return str(schema["format"]).replace("binary", "file")
        types = [each for each in _get(schema, "type", list) if isinstance(each, str)]
        return _get(schema, "type", str) or "|".join(types) or "any"

    def _object(self, properties: Node, required: list[Any], level: int, hops: int) -> str:
        if level >= self.depth or (level and self.left < len(properties)):
            return "{…}"
        names = sorted(properties, key=lambda name: name not in required) if self.is_request else properties
        shown = list(islice(names, self.left + 1))
        self.left -= len(shown)  # first, so that no inner object uses up what its neighbours need
        fields = []
        for name in shown:
            if not self.is_request or _followed(properties[name], self.root).get("readOnly") is not True:
                self.left += 1
                shape = self.of(properties[name], level + 1, hops + 1)
                if self.is_request:
                    fields.append(f"{name}{'*' * (name in required)}: {shape}")
                else:  # names are enough to write a `select`
                    fields.append(f"{name}: {shape}" if "{" in shape else str(name))
        return f"{{{', '.join(fields + ['…'] * (len(shown) < len(properties)))}}}"

    def _merged(self, given: Any) -> Node:
        """Return the schema with its `allOf` taken into it."""
        whole: Node = {}
        waiting, properties, required = [given], Node(), list[Any]()
        for part in islice(waiting, 2 * MAX_HOPS):
            whole = (part := _followed(part, self.root)) | whole
            properties = _get(part, "properties", dict) | properties
            required += _get(part, "required", list)
            waiting += _get(part, "allOf", list)
        return whole | {"properties": properties, "required": required}


def _followed(node: Any, root: Node) -> Node:
    """Follow `$ref`s within the description. One to another file, or to itself, gives an empty object."""
    for _ in range(MAX_HOPS):
        if not (reference := _get(node, "$ref", str)):
            return node if isinstance(node, dict) else {}
        node = resolve(unquote(reference), root)
    return {}


def _get(node: Any, name: str, kind: type) -> Any:
    """Return a field, or an empty value if it has the wrong type, as in many published descriptions."""
    return node[name] if isinstance(node, dict) and isinstance(node.get(name), kind) else kind()


def _brief(text: str, length: int) -> str:
    line = " ".join(re.sub(r"\]\(http[^)]*\)", "]", text[: 4 * length]).split())
    return line if len(line) <= length else f"{line[:length].rpartition(' ')[0] or line[:length]}…"
