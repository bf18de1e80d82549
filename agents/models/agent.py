"""The agent: its instructions, tools, model and limits."""

from __future__ import annotations

from collections.abc import Iterable
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any, ClassVar

from django.core.exceptions import ValidationError
from django.db import models

from agents.catalog import SERVICE_TOOL, TOOLS, VERBS, Tool, declared, service_reference
from agents.models.choice import ModelChoice, find_model, reference_to
from agents.models.collection import Collection
from agents.models.connection import Connection
from agents.models.grant import MAX_GRANTS, Grant
from agents.models.limits import Limits
from agents.models.shareable import Shareable, ShareableQuerySet
from agents.schemas import unknown_keywords
from jobs.models import McpServer, Service
from jobs.models.revision import Revised
from jobs.models.service import SERVICE_KINDS
from jobs.models.validators import stored_copy
from jobs.rights import Effect
from jobs.schemas import parse
from jobs.text.addresses import validate_hosts

if TYPE_CHECKING:
    from django.contrib.auth.models import User

DEFAULT = "default"
MAX_COLLECTIONS = 20
DEFINING = (
    *("name", "shared", "instructions", "tools", "auto_approve", "grants", "hosts", "sandbox_network"),
    *("sandbox_registries", "limits", "context_tokens", "toon", "collections"),
    *("model", "fallback", "effort", "temperature", "max_output_tokens"),
)


def require_names(names: object, field: str) -> None:
    if not (isinstance(names, list) and all(isinstance(name, str) for name in names)):
        raise ValidationError({field: "Give a list of names."})


class Agent(Revised, Shareable, ModelChoice):
    instructions = models.TextField(blank=True)
    tools = models.JSONField(
        null=True,
        blank=True,
        help_text='Names, SERVER/TOOL or SERVER/*. "*", like null, is the built-in read and local tools.',
    )
    auto_approve = models.JSONField(
        default=list,
        blank=True,
        help_text="The mutate tools that it may use without asking, until it has read a stranger's text.",
    )
    grants = models.JSONField(
        default=list,
        blank=True,
        help_text='Changes it may make unasked: [{"tool": "NAME", "at_most": 5, "arguments": JSON Schema}]',
    )
    hosts = models.JSONField(
        default=list,
        blank=True,
        validators=[validate_hosts],
        help_text=(
            "Where it may open any address, follow any number of links and send forms unasked, also after it "
            "has read a stranger's text."
        ),
    )
    sandbox_network = models.BooleanField(
        default=False,
        help_text="Its commands can reach the web, if whoever it runs as is permitted that.",
    )
    sandbox_registries = models.BooleanField(
        "install packages",
        default=False,
        help_text=(
            "Its commands can download from the usual registries of Python, JavaScript, Rust and Ruby, "
            "and cannot upload there. It needs the same permission."
        ),
    )
    collections = models.JSONField(
        default=list, blank=True, help_text="Those that it can search, and read at /collections/NAME/."
    )
    limits = models.JSONField(default=dict, blank=True)
    fallback_connection = models.ForeignKey(
        Connection, models.PROTECT, null=True, blank=True, related_name="+"
    )
    fallback_model_name = models.CharField(max_length=200, blank=True)
    toon = models.BooleanField(
        "TOON", default=False, help_text="Send tables as TOON, which is shorter than JSON."
    )

    objects: ClassVar[ShareableQuerySet[Agent]]

    class Meta(Shareable.Meta):
        pass

    def definition(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in DEFINING}

    def clean(self) -> None:
        super().clean()
        self.limits = {} if self.limits is None else self.limits
        self.auto_approve = [] if self.auto_approve is None else self.auto_approve
        self.hosts = self.hosts or []
        parse(Limits, self.limits, "limits")
        self._clean_collections()
        for field, names in [("tools", self.references), ("auto_approve", self.auto_approve)]:
            require_names(names, field)
            for name in names:
                problem = unknown_tool(name, self.owner) or (field == "auto_approve" and _unwaivable(name))
                if problem:
                    raise ValidationError({field: problem})
        self.grants = [] if self.grants is None else self.grants
        if not isinstance(self.grants, list) or len(self.grants) > MAX_GRANTS:
            raise ValidationError({"grants": f"Give a list of up to {MAX_GRANTS} grants."})
        # Taking a tool away must never be refused, so the grants that it had go with it.
        earlier = stored.grants if (stored := stored_copy(self)) else []
        self.grants = [each for each in self.grants if each not in earlier or self._has(each["tool"])]
        for given in self.grants:
            if problem := self.fault_in(grant := parse(Grant, given, "grants")):
                raise ValidationError({"grants": problem})
            if given not in earlier and (why := grant.why_unusable()):
                raise ValidationError({"grants": f"The grant for {grant.tool} can never apply: {why}."})
        # A tool that its server has dropped since is no reason to refuse another change.
        known = stored._named_tools() if stored else {}
        for name, field in self._named_tools().items():
            if name not in known and (problem := unlisted_tool(name, self.owner)):
                raise ValidationError({field: f"{problem} If the tool is new, test the server first."})

    def _named_tools(self) -> dict[str, str]:
        """Each with the first field that names it."""
        granted = [each["tool"] for each in self.grants]
        fields = {"grants": granted, "auto_approve": self.auto_approve, "tools": self.references}
        return {name: field for field, names in fields.items() for name in names}

    def _clean_collections(self) -> None:
        self.collections = [] if self.collections is None else self.collections
        require_names(self.collections, "collections")
        if len(self.collections) > MAX_COLLECTIONS:
            raise ValidationError({"collections": f"An agent may list {MAX_COLLECTIONS} at most."})
        known = {each.name for each in Collection.listed(self.collections, self.owner_id)}
        if missing := [name for name in self.collections if name not in known]:
            which = "collection" if self.owner_id else "shared collection"
            raise ValidationError({"collections": f"No {which} is named {missing[0]!r}."})

    def fault_in(self, grant: Grant) -> str:
        """Say why the agent cannot have this grant, or return "" if it can."""
        if problem := unknown_tool(grant.tool, self.owner) or _fault_in(grant):
            return problem
        if self._has(grant.tool):
            return ""
        return f"{grant.tool} is not among the agent's tools. Add it to them, or remove its grant."

    def _has(self, reference: str) -> bool:
        tool, server = TOOLS.get(reference), reference.partition("/")[0]
        return bool({reference, f"{server}/*"} & set(self.references) or (tool and self.lists(tool)))

    @property
    def fallback(self) -> str:
        return reference_to(self.fallback_connection, self.fallback_model_name)

    @fallback.setter
    def fallback(self, reference: str | None) -> None:
        self.fallback_connection, self.fallback_model_name = (
            find_model(reference) if reference else (None, "")
        )

    @property
    def references(self) -> list[str]:
        return ["*"] if self.tools is None else self.tools

    @property
    def servers(self) -> set[str]:
        return {name.partition("/")[0] for name in self.references if "/" in name}

    @property
    def services(self) -> set[str]:
        return {found.service for found in map(service_reference, self.references) if found}

    def lists(self, tool: Tool) -> bool:
        return bool(self.listed_among([tool]))

    def listed_among(self, tools: Iterable[Tool]) -> list[Tool]:
        references = set(self.references)
        return [tool for tool in tools if not references.isdisjoint(tool.references)]


def unknown_tool(reference: str, user: User | None = None) -> str:
    """Say what is wrong with this name of a tool, or return "" if nothing is. A shared agent has no user."""
    server, slash, tool = reference.partition("/")
    if slash:
        exists = tool and McpServer.objects.filter(name=server).exists()
        return "" if exists else f"{reference!r} is not SERVER/TOOL for a registered MCP server."
    known = sorted(name for name, tool in TOOLS.items() if tool.listed)
    if reference in ("*", *known):
        return ""
    if found := SERVICE_TOOL.fullmatch(reference):
        return _unknown_verb(reference, found["service"], user)
    return f"No tool is named {reference!r}. Choose from: {', '.join(known)}."


def unlisted_tool(reference: str, user: User | None) -> str:
    """Say so if this is an MCP tool that its server did not have when it was last asked."""
    name, _, tool = reference.partition("/")
    servers = McpServer.objects.usable_by(user) if user else McpServer.objects.all()
    server = None if tool in ("", "*") else servers.filter(name=name).first()
    listed = server.tools_for(user) if server else None
    if listed is None or tool in (names := [each["name"] for each in listed]):
        return ""
    nearest = get_close_matches(tool, names, n=5, cutoff=0)
    return f"The MCP server {name} has no tool named {tool!r}. The nearest: {', '.join(nearest) or 'none'}."


def _unknown_verb(reference: str, name: str, user: User | None) -> str:
    """The answer never depends on another user's own services."""
    services = Service.objects.named_for(user) if user else Service.objects.filter(owner=None)
    found = service_reference(reference)
    if found and not user and SERVICE_KINDS[found.kind].personal:
        return ""  # to each user of a shared agent, it may mean their own
    if not (service := services.filter(name=name).first()):
        return f"No service is named {name!r}."
    if found and found.kind == service.kind:
        return ""
    verbs = VERBS.get(service.kind, {}).items()
    tools = [f"{service.kind}__{name}__{verb}" for verb, each in verbs if each.applies(service)]
    return f"No tool is named {reference!r}. The service {name} has: {', '.join(tools) or 'none'}."


def effect_of(reference: str) -> Effect | None:
    """None for an MCP tool, whose effect only its server can tell."""
    tool = declared(reference)
    return ("mutate" if tool.mutates_if else tool.effect) if tool else None


def _unwaivable(reference: str) -> str:
    if reference.endswith("*"):
        return "Name each tool."
    if reference in TOOLS and TOOLS[reference].lasting:
        return f"{reference} leaves lasting instructions, so its need for approval cannot be waived."
    is_destructive = effect_of(reference) == "destructive"
    return f"{reference} is destructive, so a person always has to approve it." if is_destructive else ""


def _fault_in(grant: Grant) -> str:
    if problem := _unwaivable(grant.tool):
        return problem
    if effect_of(grant.tool) in ("read", "local"):
        return f"{grant.tool} needs no approval, so a grant would not limit it."
    # JSON Schema passes over a keyword or a property that it does not know, and so would allow anything.
    schema = grant.arguments or {}
    if strays := unknown_keywords(schema):
        example = '{"properties": {"NAME": {"const": "VALUE"}}}'
        return (
            f"arguments is a JSON Schema, such as {example}, and {strays[0]!r} is no keyword that is checked."
        )
    named = schema.get("properties", {}).keys()
    known = tool.parameters["properties"] if (tool := declared(grant.tool)) else named
    strays = sorted(named - set(known))
    return f"{grant.tool} has no argument {strays[0]!r}. It takes: {', '.join(known)}." if strays else ""
