import json
from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.text import Truncator
from unfold.decorators import display

from agents.catalog import TOOLS
from agents.models import AuditedCall
from jobs.rights import EFFECTS
from project.console.pages.base import OwnedPage, Record

COLOURS = {"succeeded": "success", "failed": "danger", "refused": "danger", "awaiting approval": "warning"}


class DataFilter(admin.SimpleListFilter):
    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset.filter(**{f"data__{self.parameter_name}": self.value()}) if self.value() else queryset


class EffectFilter(DataFilter):
    title = parameter_name = "effect"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [(effect, effect) for effect in EFFECTS]


class ToolFilter(DataFilter):
    title = parameter_name = "tool"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [(name, name) for name in sorted(TOOLS)]


@admin.register(AuditedCall)
class AuditPage(Record, OwnedPage):
    owner_path = "run__principal"
    list_display = ["at", "principal", "tool", "effect", "state", "in_brief"]
    fields = ["at", "principal", "tool", "effect", "state", "arguments", "error", "approved_by", "run"]
    list_filter = [EffectFilter, ToolFilter]
    search_fields = ["=run__principal__username", "data__tool"]
    search_help_text = "A principal or a tool"
    ordering = ["-pk"]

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
        return (call.result or {}).get("error")

    def approved_by(self, call: AuditedCall) -> object:
        return (call.approval or {}).get("by")
