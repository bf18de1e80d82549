"""What the admin's pages share: staff see and do only what the API would let them."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from copy import copy
from functools import cached_property, partial
from typing import Any, cast

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied, ValidationError
from django.core.paginator import Paginator
from django.db import IntegrityError, transaction
from django.db.models import JSONField, Model, QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.urls import URLPattern, reverse
from django.utils.html import format_html
from django.utils.text import capfirst
from unfold.admin import ModelAdmin

from agents.models import Connection
from agents.models.shareable import Shareable
from jobs.db.guard import retry_if_busy
from jobs.outcomes import Refused
from jobs.rights import within_reach
from project.api.auth.authentication import user_of
from project.console.forms.base import FIELDS, Form
from project.console.refusals import reason_for, refusal_of, with_links
from project.console.routes import address_of, routes_of, sent_once
from project.console.site import SCRIPTS
from project.console.text import as_text

MOST_COUNTED = 10_000


def count_up_to(rows: QuerySet[Any], most: int) -> int:
    return rows.order_by().values("pk")[:most].count()


class CappedPaginator(Paginator):  # type: ignore[type-arg]
    """Counts only up to MOST_COUNTED, since counting a million rows is slower than showing a page."""

    template_name = "console/pagination.html"

    @cached_property
    def count(self) -> int:
        return count_up_to(cast("QuerySet[Any]", self.object_list), MOST_COUNTED)

    @property
    def is_capped(self) -> bool:
        return self.count == MOST_COUNTED


class Page(ModelAdmin):
    """Shows a refusal on the form, or as a message. The view's transaction has by then been rolled back."""

    form: Any = Form
    paginator: Any = CappedPaginator
    list_per_page = 50
    show_full_result_count = False
    show_facets = admin.ShowFacets.NEVER
    formfield_overrides = FIELDS
    empty_text = ""
    stays_after_saving = False
    warn_unsaved_form = True
    change_form_before_template = "console/seen_field.html"

    @property
    def media(self) -> forms.Media:
        usual = super().media
        scripts = [reverse(f"nightcrew:{each}") if each in SCRIPTS else each for each in usual._js]
        return forms.Media(css=usual._css, js=scripts)

    def get_urls(self) -> list[URLPattern]:
        return [*routes_of(self), *super().get_urls()]

    def get_form(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        form = super().get_form(request, *args, **kwargs)  # a new class for each request
        form.editor, form.refusal = user_of(request), getattr(request, "refusal", "")
        return form

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        """Hide form-only fields from read-only users. Django would show the attribute, which may be a key."""
        fieldsets = super().get_fieldsets(request, obj)
        if obj is None or self.has_change_permission(request, obj):
            return fieldsets
        unseen = self.form.declared_fields.keys() - {field.name for field in self.opts.fields}
        return [
            (title, each | {"fields": [name for name in each["fields"] if name not in unseen]})
            for title, each in fieldsets
        ]

    def render_change_form(self, request: HttpRequest, context: Any, *args: Any, **kwargs: Any) -> Any:
        """Show lists and objects that can only be read as lines, where Django would show JSON."""
        form = context["adminform"]
        plain = {
            field.name: _in_lines(field)
            for field in self.opts.fields
            if isinstance(field, JSONField) and field.name in form.readonly_fields
        }
        form.fieldsets = with_fields_replaced(form.fieldsets, plain)
        form.readonly_fields = [*form.readonly_fields, *plain.values()]
        return super().render_change_form(request, context, *args, **kwargs)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """What goes with an object, or blocks its deletion, may be another's. Staff get only its kind."""
        found = _, counts, lacking, protected = super().get_deleted_objects(objs, request)
        if user_of(request).is_superuser:
            return found
        chosen = [f"{capfirst(self.opts.verbose_name)}: {each}" for each in objs]
        return chosen, counts, lacking, sorted({each.partition(":")[0] for each in protected})

    def response_post_save_add(self, request: HttpRequest, obj: Any) -> Any:
        usual = super().response_post_save_add(request, obj)
        return HttpResponseRedirect(address_of(obj)) if self.stays_after_saving else usual

    def response_post_save_change(self, request: HttpRequest, obj: Any) -> Any:
        usual = super().response_post_save_change(request, obj)
        return HttpResponseRedirect(address_of(obj)) if self.stays_after_saving else usual

    def show(self, request: HttpRequest, body: str, **context: object) -> HttpResponse:
        """A page of the console's own, in the admin's frame."""
        frame = {**self.admin_site.each_context(request), "opts": self.opts, "body": f"console/{body}.html"}
        title = context.get("original") or self.opts.verbose_name
        return render(request, "console/page.html", {**frame, "title": capfirst(str(title)), **context})

    @sent_once
    def changeform_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        """If the save is refused, show the form again with what was typed and the reason."""
        try:
            return retry_if_busy(self._changeform, request, *args, **kwargs)
        except (Refused, ValidationError, IntegrityError) as error:
            request.refusal = reason_for(user_of(request), error)  # type: ignore[attr-defined]
            return cast("HttpResponse", super().changeform_view(request, *args, **kwargs))

    def _changeform(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        with self.saving(request) if request.method == "POST" else nullcontext():
            return cast("HttpResponse", super().changeform_view(request, *args, **kwargs))

    def saving(self, request: HttpRequest) -> AbstractContextManager[object]:
        """What surrounds the saving of a form and its inlines."""
        return nullcontext()

    def delete_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        response = self._refusable(partial(retry_if_busy, super().delete_view), request, *args, **kwargs)
        return self._unless_refused(request, response)

    @sent_once
    def changelist_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        view = super().changelist_view
        if request.POST.get("action") != "delete_selected":
            return self._refusable(view, request, *args, **kwargs)
        view = partial(retry_if_busy, transaction.atomic(view))  # Django writes the history before it deletes
        return self._unless_refused(request, self._refusable(view, request, *args, **kwargs))

    def _unless_refused(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        """In place of "Are you sure", say at once why a deletion would be refused."""
        asked = getattr(response, "context_data", {})
        if "protected" not in asked or asked["protected"] or asked["perms_lacking"]:
            return response

        def delete() -> None:
            if "object" in asked:
                self.delete_model(request, copy(asked["object"]))  # deleting takes its id away
            else:
                self.delete_queryset(request, asked["queryset"].all())

        if not (refusal := retry_if_busy(refusal_of, delete)):
            return response
        back = address_of(row) if (row := asked.get("object")) else request.get_full_path()
        reason = with_links(user_of(request), refusal)
        return self.show(request, "not_deletable", original=row, reason=reason, back=back)

    def _refusable(
        self, view: Callable[..., HttpResponse], request: HttpRequest, *args: Any, **kwargs: Any
    ) -> HttpResponse:
        try:
            return view(request, *args, **kwargs)
        except Refused as refusal:
            messages.error(request, with_links(user_of(request), refusal))
            return HttpResponseRedirect(request.get_full_path())

    def for_each(self, request: HttpRequest, rows: Iterable[Any], act: Callable[[Any], str]) -> None:
        """Apply an action to each object, and show a success or an error message for each."""
        for row in rows:
            try:
                messages.success(request, act(row))
            except (Refused, PermissionDenied, ValidationError) as error:
                messages.error(request, format_html("{}: {}", row, with_links(user_of(request), error)))


def _in_lines(field: Any) -> Callable[[Model], str]:
    """A read-only control for a JSON field, with a line for each of its entries."""

    @admin.display(description=capfirst(field.verbose_name))
    def lines(row: Model) -> str:
        value = field.value_from_object(row)
        if isinstance(value, dict):
            return "\n".join(f"{name}: {as_text(each)}" for name, each in value.items()) or "None"
        return as_text(value) if value else "None"

    return lines


class OwnedPage(Page):
    """Open to all staff, for their own things. `owner_path` leads from the model to the user."""

    owner_path = "owner"

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        rows: QuerySet[Any] = super().get_queryset(request)
        return rows.filter(within_reach(user_of(request), self.owner_path))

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
            kwargs["queryset"] = db_field.related_model._default_manager.filter(
                within_reach(user_of(request), "pk")
            )
        return super().formfield_for_foreignkey(db_field, request, **kwargs)


class Record:
    """A mixin that makes a page read-only."""

    sortable_by: list[str] = []  # there may be millions, and only the usual order has an index

    def has_add_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False


class Viewed(Record):
    """A record with a page of its own, which `view` makes, in place of a form."""

    view: Callable[..., HttpResponse]

    def change_view(self: Any, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> Any:
        if row := self.get_object(request, object_id):
            return self.view(request, row)
        return super().change_view(request, object_id, *args, **kwargs)  # type: ignore[misc]


def tab(title: str, *fields: str) -> tuple[str, dict[str, Any]]:
    return title, {"classes": ["tab"], "fields": fields}


def with_fields_replaced(fieldsets: Any, others: dict[str, Any]) -> list[tuple[str, dict[str, Any]]]:
    return [
        (title, each | {"fields": [others.get(name, name) for name in each["fields"]]})
        for title, each in fieldsets
    ]


class ShareablePage(OwnedPage):
    search_fields = ["name"]

    def get_queryset(self, request: HttpRequest) -> Any:
        return self.model.objects.visible_to(user_of(request)).select_related("owner").order_by("name")

    def has_change_permission(self, request: HttpRequest, obj: Shareable | None = None) -> bool:
        return obj is None or obj.editable_by(user_of(request))

    def get_form(self, request: HttpRequest, obj: Any = None, *args: Any, **kwargs: Any) -> Any:
        """Allow sharing but not a new owner, who would gain control of the old owner's chats."""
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
