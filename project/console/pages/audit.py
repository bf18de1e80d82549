"""The console's list of tool calls."""

import json
from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import islice
from typing import Any

from django.contrib import admin
from django.contrib.auth import get_user_model
from django.contrib.auth.models import User
from django.db import connection, transaction
from django.db.models import F, Q, QuerySet
from django.http import HttpRequest
from django.utils.text import Truncator, smart_split
from unfold.decorators import display

from agents.catalog import TOOLS
from agents.models import Agent, AuditedCall
from agents.models.audit import of_agent, of_effect, of_tools_containing
from agents.tools.asides import for_people
from agents.tools.services import tools_of_service
from jobs.models import McpServer, Service
from jobs.models.users import USERNAME
from jobs.rights import EFFECTS, within_reach
from project.api.audit import of_principal, of_reference
from project.api.auth.authentication import user_of
from project.console.pages.base import CappedPaginator, OwnedPage, Record
from project.console.site import site

MOST_CHOICES = 200
COLOURS = {"succeeded": "success", "failed": "danger", "refused": "danger"}
COLOURS |= dict.fromkeys(["awaiting approval", "proposed", "interrupted"], "warning")


class DataFilter(admin.SimpleListFilter):
    condition: Callable[[str], Q]

    def names(self, user: User) -> Iterable[str]:
        raise NotImplementedError

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        """The chosen value is always among them, since Django ignores a filter that has none."""
        names = [*islice(self.names(user_of(request)), MOST_CHOICES), *filter(None, [self.value()])]
        return [(name, name) for name in dict.fromkeys(names)]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset.filter(self.condition(value)) if (value := self.value()) else queryset


class EffectFilter(DataFilter):
    title = parameter_name = "effect"
    condition = staticmethod(of_effect)

    def names(self, user: User) -> Iterable[str]:
        return EFFECTS


class PrincipalFilter(DataFilter):
    title, parameter_name = "user", "principal"
    condition = staticmethod(of_principal)

    def names(self, user: User) -> Iterable[str]:
        users = get_user_model()._default_manager.filter(within_reach(user, "pk"))
        return users.order_by(USERNAME).values_list(USERNAME, flat=True)[:MOST_CHOICES]


class AgentFilter(DataFilter):
    title = parameter_name = "agent"
    condition = staticmethod(of_agent)

    def names(self, user: User) -> Iterable[str]:
        agents = Agent.objects.visible_to(user).order_by("name")
        return agents.values_list("name", flat=True).distinct()[:MOST_CHOICES]


class McpFilter(DataFilter):
    title, parameter_name = "MCP tool", "mcp"
    condition = staticmethod(of_reference)

    def names(self, user: User) -> Iterable[str]:
        """A server's single tools are offered once it is chosen."""
        for server in McpServer.objects.usable_by(user).order_by("name"):
            yield f"{server}/*"
            if (self.value() or "").startswith(f"{server}/"):
                yield from (f"{server}/{each['name']}" for each in server.tools_for(user) or [])


class ToolFilter(DataFilter):
    title = parameter_name = "tool"
    condition = staticmethod(of_reference)

    def names(self, user: User) -> Iterable[str]:
        services = Service.objects.named_for(user).usable_by(user).order_by("name")
        return [*sorted(TOOLS), *(tool.name for each in services for tool in tools_of_service(each))]


class AuditPaginator(CappedPaginator):
    """Steers PostgreSQL's planner, which has no statistics on the calls' tools and effects."""

    object_list: Any

    @cached_property
    def count(self) -> int:
        if connection.vendor != "postgresql":
            return super().count
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("SET LOCAL enable_bitmapscan = off")  # a bitmap scan cannot stop early
            return super().count

    def page(self, number: Any) -> Any:
        """With few matches, find them first and then sort. A scan in id order would read every call."""
        if not self.is_capped and set(self.object_list.query.order_by) == {"-pk"}:
            self.object_list = self.object_list.order_by((F("pk") + 0).desc())
        return super().page(number)


@admin.register(AuditedCall, site=site)
class AuditPage(Record, OwnedPage):
    owner_path = "run__principal"
    list_display = ["at", "principal", "agent", "tool", "effect", "state", "in_brief"]
    fields = [
        "at",
        "principal",
        "agent",
        "tool",
        "effect",
        "state",
        "arguments",
        "error",
        "approved_by",
        "run",
    ]
    list_filter = [PrincipalFilter, AgentFilter, EffectFilter, McpFilter, ToolFilter]
    search_fields = [f"=run__principal__{USERNAME}", "data__tool"]
    search_help_text = "A principal or a tool"
    ordering = ["-pk"]
    paginator = AuditPaginator

    def get_changelist_instance(self, request: HttpRequest) -> Any:
        """Paginate even a single page. Without a LIMIT, PostgreSQL expects many rows and starts its JIT."""
        listing = super().get_changelist_instance(request)
        if not listing.multi_page:
            listing.result_list = listing.paginator.page(1).object_list
        return listing

    def get_search_results(self, request: HttpRequest, queryset: QuerySet[Any], search_term: str) -> Any:
        """What `search_fields` says, with the users and tools looked up first, so that indexes apply."""
        for word in (each.strip("\"'") for each in smart_split(search_term)):
            users = list(get_user_model()._default_manager.filter(**{f"{USERNAME}__iexact": word}))
            tools = of_reference(word) if "/" in word else of_tools_containing(word)
            queryset = queryset.filter(tools | Q(run__principal__in=users) if users else tools)
        return queryset, False

    def principal(self, call: AuditedCall) -> str:
        return str(call.run.principal)

    def agent(self, call: AuditedCall) -> str | None:
        return call.agent

    def tool(self, call: AuditedCall) -> str:
        return str(call.data.get("tool", ""))

    def effect(self, call: AuditedCall) -> object:
        return call.data.get("effect")

    @display(description="Outcome", label=COLOURS)
    def state(self, call: AuditedCall) -> str:
        return call.outcome

    def arguments(self, call: AuditedCall) -> str:
        return json.dumps(call.data.get("arguments", {}), ensure_ascii=False)

    @display(description="Arguments")
    def in_brief(self, call: AuditedCall) -> str:
        return Truncator(self.arguments(call)).chars(80)

    def error(self, call: AuditedCall) -> object:
        return for_people(str(error)) if (error := (call.result or {}).get("error")) else None

    def approved_by(self, call: AuditedCall) -> object:
        return (call.approval or {}).get("by")
