"""What every operation's description needs beyond what drf-spectacular finds by itself."""

from collections.abc import Callable
from typing import Any, TypeVar

from drf_spectacular import utils
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.plumbing import ResolvedComponent
from drf_spectacular.utils import OpenApiParameter
from pydantic import TypeAdapter

from project.api.openapi.kinds import REFERENCE
from project.api.openapi.shapes import SHAPES, Problem

F = TypeVar("F", bound=Callable[..., Any])

PROBLEM = Problem.model_json_schema()
PROBLEMS = {
    "400": "Bad input.",
    "401": "No valid token.",
    "403": "A missing permission, or a scope that the token lacks.",
    "404": "Not there, or not yours.",
    "409": "Not possible at present.",
    "412": "If-Match names a revision that is no longer the present one.",
    "413": "The body is too large.",
    "415": "The body is not of a type that the route takes.",
    "422": "The Idempotency-Key was used for a different request.",
    "429": "Too many requests. Retry-After says how long to wait.",
    "503": "The database is not answering, or the disk is full.",
}
STREAM = "Server-sent events. One with an id has an Event as its data, and a `delta` has {run, step, text}."
VERBS = {"create": "Make", "retrieve": "Get", "partial_update": "Change", "destroy": "Delete"}
OWNER = OpenApiParameter("owner", description="A user that you may act as. By default, you.")


class Operation(AutoSchema):
    view: Any

    def get_summary(self) -> str:
        """The first sentence of the method's docstring."""
        if self._docstring():
            return self._docstring().partition(". ")[0].removesuffix(".")
        names = self.view.queryset.model._meta
        if self.view.action == "list":
            return f"List {names.verbose_name_plural}"
        return f"{VERBS[self.view.action]} one {names.verbose_name}"

    def get_description(self) -> str:  # type: ignore[override]
        """The rest of the method's docstring, or else the view's own. Inherited docstrings are not used."""
        return self._docstring().partition(". ")[2] or type(self.view).__doc__ or ""

    def _docstring(self) -> str:
        method = getattr(self.view, getattr(self.view, "action", self.method.lower()))
        return " ".join((method.__doc__ or "").split())

    def get_override_parameters(self) -> list[Any]:
        return [OWNER] if getattr(type(self.view), "has_owners", False) else []

    def get_operation(self, *args: Any, **kwargs: Any) -> Any:
        if operation := super().get_operation(*args, **kwargs):
            self._describe_stream(operation["responses"])
            operation["responses"] |= {status: self._problem(status) for status in self._failures(operation)}
        return operation

    def _get_format_parameters(self) -> list[Any]:
        return []

    def _failures(self, operation: dict[str, Any]) -> list[str]:
        takes = {each["name"] for each in operation.get("parameters", [])}
        has_body = self.method in ("POST", "PUT", "PATCH")
        may_conflict = self.method != "GET" or "/files/" in self.path
        possible = {"409": may_conflict, "413": has_body, "415": has_body}
        possible |= {"412": "If-Match" in takes, "422": "Idempotency-Key" in takes}
        return [status for status in PROBLEMS if possible.get(status, True)]

    def _problem(self, status: str) -> dict[str, Any]:
        self._register("Problem", PROBLEM)
        content = {"application/problem+json": {"schema": {"$ref": f"{REFERENCE}Problem"}}}
        return {"description": PROBLEMS[status], "content": content}

    def _describe_stream(self, responses: dict[str, Any]) -> None:
        if stream := responses.get("200", {}).get("content", {}).get("text/event-stream"):
            stream["schema"] = {"type": "string", "description": STREAM}
            responses["204"] = {"description": "For a signed URL's stream: it is over, and nothing is left."}

    def _map_serializer_field(self, field: Any, direction: Any, bypass_extensions: bool = False) -> Any:
        shape = SHAPES.get(type(field.parent).__name__, {}).get(field.field_name)
        if shape is None:
            return super()._map_serializer_field(field, direction, bypass_extensions)  # type: ignore[no-untyped-call]
        schema = TypeAdapter(shape).json_schema(ref_template=REFERENCE + "{model}")
        for name, part in schema.pop("$defs", {}).items():
            self._register(name, part)
        meta = self._get_serializer_field_meta(field, direction)  # type: ignore[no-untyped-call]
        return schema | {name: each for name, each in meta.items() if name != "nullable"}

    def _register(self, name: str, schema: dict[str, Any]) -> None:
        component = ResolvedComponent(name, ResolvedComponent.SCHEMA, schema, name)  # type: ignore[no-untyped-call]
        self.registry.register_on_missing(component)


def extend_schema(**options: Any) -> Callable[[F], F]:
    """drf-spectacular's, which would otherwise build on a host's DEFAULT_SCHEMA_CLASS."""

    def describe(method: F) -> F:
        vars(method).setdefault("kwargs", {}).setdefault("schema", Operation)
        return utils.extend_schema(**options)(method)

    return describe
