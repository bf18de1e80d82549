from typing import Any, ClassVar

from django.db import models

from jobs.models import Event


class ToolCallManager(models.Manager["AuditedCall"]):
    def get_queryset(self) -> models.QuerySet["AuditedCall"]:
        found: dict[str, Any] = {"result": _data_of("tool_result"), "approval": _data_of("tool_approved")}
        return (
            super()
            .get_queryset()
            .filter(type="tool_call")
            .select_related("run__principal")
            .defer("run__input", "run__result", "run__context")
            .annotate(**found)
        )


def _data_of(type: str) -> models.Subquery:
    events = Event.objects.filter(
        run=models.OuterRef("run"), type=type, data__key=models.OuterRef("data__key")
    )
    return models.Subquery(events.values("data")[:1], output_field=models.JSONField())


class AuditedCall(Event):
    """The audit trail is a view of the events: one for each call, with what came of it."""

    result: dict[str, object] | None
    approval: dict[str, object] | None

    objects: ClassVar[ToolCallManager] = ToolCallManager()

    class Meta:
        proxy = True
        verbose_name = "tool call"
        default_permissions = ()

    @property
    def outcome(self) -> str:
        was_run = not self.data.get("refused") and (self.approval or not self.data.get("held"))
        if self.result:
            return "succeeded" if self.result["ok"] else "failed" if was_run else "refused"
        if self.run.ended:
            return "interrupted" if was_run else "refused"
        return "running" if was_run else "awaiting approval"
