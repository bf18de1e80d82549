"""The console's list of tool calls."""

import json
from collections.abc import Callable
from functools import cached_property
from typing import Any

from django.contrib import admin
from django.contrib.auth import get_user_model
from django.db import connection, transaction
from django.db.models import F, Q, QuerySet
from django.http import HttpRequest
from django.utils.text import Truncator, smart_split
from unfold.decorators import display

from agents.catalog import TOOLS
from agents.models import AuditedCall
from agents.models.audit import of_effect, of_tool, of_tools_containing
from agents.tools.asides import for_people
from jobs.models.users import USERNAME
from jobs.rights import EFFECTS
from project.console.pages.base import CappedPaginator, OwnedPage, Record
from project.console.site import site

COLOURS = {"succeeded": "success", "failed": "danger", "refused": "danger"}
COLOURS |= dict.fromkeys(["awaiting approval", "proposed", "interrupted"], "warning")


class DataFilter(admin.SimpleListFilter):
    condition: Callable[[str], Q]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset.filter(self.condition(value)) if (value := self.value()) else queryset


class EffectFilter(DataFilter):
    title = parameter_name = "effect"
    condition = staticmethod(of_effect)

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [(effect, effect) for effect in EFFECTS]


class ToolFilter(DataFilter):
    title = parameter_name = "tool"
    condition = staticmethod(of_tool)

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [(name, name) for name in sorted(TOOLS)]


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
    list_display = ["at", "principal", "tool", "effect", "state", "in_brief"]
    fields = ["at", "principal", "tool", "effect", "state", "arguments", "error", "approved_by", "run"]
    list_filter = [EffectFilter, ToolFilter]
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
            tools = of_tools_containing(word)
            queryset = queryset.filter(tools | Q(run__principal__in=users) if users else tools)
        return queryset, False

    def principal(self, call: AuditedCall) -> str:
        return str(call.run.principal)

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
