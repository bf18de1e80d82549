"""What the pages of agents, skills and rules share."""

from typing import Any

from django.http import HttpRequest

from agents.models import Connection
from agents.models.shareable import Shareable
from project.api.authentication import user_of
from project.console.base import OwnedPage


class ShareablePage(OwnedPage):
    search_fields = ["name"]

    def get_queryset(self, request: HttpRequest) -> Any:
        return self.model.objects.visible_to(user_of(request)).select_related("owner").order_by("name")

    def has_change_permission(self, request: HttpRequest, obj: Shareable | None = None) -> bool:
        return obj is None or obj.editable_by(user_of(request))

    def get_form(self, request: HttpRequest, obj: Any = None, *args: Any, **kwargs: Any) -> Any:
        """It can be shared but not handed over, which would leave its owner's chats in another's hands."""
        form = super().get_form(request, obj, *args, **kwargs)
        if obj and obj.owner_id and (owner := form.base_fields.get("owner")):
            owner.queryset = owner.queryset.filter(pk=obj.owner_id)
        return form

    def formfield_for_foreignkey(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        if db_field.name == "owner":
            kwargs["required"] = not self.model().editable_by(user_of(request))
        if db_field.name == "connection":
            kwargs["queryset"] = Connection.objects.with_environment()
        return super().formfield_for_foreignkey(db_field, request, **kwargs)
