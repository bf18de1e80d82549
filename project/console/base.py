"""What the admin's pages share: staff see and do only what the API would let them."""

import json
from collections.abc import Callable, Iterable
from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied, ValidationError
from django.db.models import Model, QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils.html import format_html
from unfold.admin import ModelAdmin
from unfold.widgets import UnfoldAdminPasswordWidget

from jobs.outcomes import Refused
from jobs.rights import within_reach
from project.api.authentication import user_of


class Page(ModelAdmin):
    """Shows a refusal as a message. The view's transaction has by then been rolled back."""

    def changeform_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        return self._refusable(super().changeform_view, request, *args, **kwargs)

    def delete_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        return self._refusable(super().delete_view, request, *args, **kwargs)

    def changelist_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        return self._refusable(super().changelist_view, request, *args, **kwargs)

    def _refusable(
        self, view: Callable[..., HttpResponse], request: HttpRequest, *args: Any, **kwargs: Any
    ) -> HttpResponse:
        try:
            return view(request, *args, **kwargs)
        except Refused as refusal:
            messages.error(request, str(refusal))
            return HttpResponseRedirect(request.get_full_path())

    def for_each(self, request: HttpRequest, things: Iterable[Any], act: Callable[[Any], str]) -> None:
        """Carry out an action, and report on each thing by itself."""
        for thing in things:
            try:
                messages.success(request, act(thing))
            except (Refused, PermissionDenied) as refusal:
                messages.error(request, f"{thing}: {refusal}")
            except ValidationError as error:
                messages.error(request, f"{thing}: {' '.join(error.messages)}")


class OwnedPage(Page):
    """Open to all staff, for their own things. `owner_path` leads from the model to the user."""

    owner_path = "owner"

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        things: QuerySet[Any] = super().get_queryset(request)
        return things.filter(within_reach(user_of(request), self.owner_path))

    def has_module_permission(self, request: HttpRequest) -> bool:
        return request.user.is_staff

    def has_view_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return True

    def has_add_permission(self, request: HttpRequest) -> bool:
        return True

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return True

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.has_change_permission(request, obj)

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        return {self.owner_path: request.user.pk}

    def formfield_for_foreignkey(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        if db_field.name == self.owner_path:
            kwargs["queryset"] = db_field.related_model.objects.filter(within_reach(user_of(request), "pk"))
        return super().formfield_for_foreignkey(db_field, request, **kwargs)


class Record:
    """For what Nightcrew writes, and people only read."""

    def has_add_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False


class SecretForm(forms.ModelForm):  # type: ignore[type-arg]
    """Each declared field sets the attribute of its name, unless it is left empty. It is never filled in."""

    def clean(self) -> None:
        for name in self.declared_fields:
            try:
                if self.cleaned_data.get(name):
                    setattr(self.instance, name, self.cleaned_data[name])
            except ValidationError as error:
                self.add_error(name, error)
        super().clean()


def secret_field(label: str, **options: Any) -> forms.CharField:
    widget = UnfoldAdminPasswordWidget(attrs={"autocomplete": "new-password"})
    options = {"help_text": "Never shown again. Left empty, the stored one stays."} | options
    return forms.CharField(label=label, required=False, widget=widget, **options)


def as_text(value: object) -> str:
    text = value if isinstance(value, str) else json.dumps(value, indent=2, ensure_ascii=False)
    return format_html('<div style="white-space: pre-wrap; overflow-wrap: anywhere">{}</div>', text)
