"""Users, groups and service accounts, which only the stand-alone project manages here."""

from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.admin.widgets import FilteredSelectMultiple
from django.contrib.auth.admin import GroupAdmin, UserAdmin
from django.contrib.auth.models import Group, Permission, User
from django.core.exceptions import ValidationError
from django.http import HttpRequest
from unfold.forms import AdminPasswordChangeForm, UserChangeForm, UserCreationForm
from unfold.widgets import UnfoldAdminTextInputWidget

from jobs.models import ServiceAccount
from jobs.outcomes import Refused
from project.api.auth.authentication import user_of
from project.console.forms.base import Form
from project.console.pages.base import Page
from project.console.site import site
from project.models import LOCKED_OUT, locks_out
from project.upkeep.erasure import erase_user


class RightsPage(Page):
    """For superusers alone: whoever can change a user, a group or an account can gain any right."""

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return user_of(request).is_superuser

    def has_add_permission(self, request: HttpRequest) -> bool:
        return self.has_view_permission(request)

    has_change_permission = has_delete_permission = has_view_permission


class UserForm(Form, UserChangeForm):
    def clean(self) -> None:
        if locks_out(self.editor, self.instance, self.cleaned_data):
            raise ValidationError(LOCKED_OUT)
        super().clean()


class NewUserForm(Form, UserCreationForm):
    pass


@admin.register(User, site=site)
class UserPage(UserAdmin, RightsPage):  # type: ignore[type-arg]
    form = UserForm
    add_form = NewUserForm
    add_fieldsets = [
        (None, {"fields": ["username", "usable_password", "password1", "password2", "is_staff"]})
    ]
    change_password_form = AdminPasswordChangeForm
    list_display = ["username", "email", "is_active", "is_staff", "is_superuser", "last_login"]

    def get_queryset(self, request: HttpRequest) -> Any:
        return super().get_queryset(request).filter(nightcrew_account=None)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return not locks_out(user_of(request), obj) and super().has_delete_permission(request, obj)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Say in one line what goes, where Django would list every run."""
        what = (
            "with their tasks, conversations, runs, files, agents and tokens. What they spent stays counted"
        )
        return [f"{user}, {what}" for user in objs], {"users": len(objs)}, set(), []

    def delete_model(self, request: HttpRequest, obj: User) -> None:
        if locks_out(user_of(request), obj):
            raise Refused(LOCKED_OUT)
        erase_user(obj)

    def delete_queryset(self, request: HttpRequest, queryset: Any) -> None:
        for user in queryset:
            self.delete_model(request, user)

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        return {"is_staff": True}


@admin.register(Group, site=site)
class GroupPage(GroupAdmin, RightsPage):
    empty_text = "A group gives its permissions to each user in it."


class AccountForm(Form):
    """An account gets a user of its own, as whom nobody can log in."""

    name = User._meta.get_field("username").formfield(label="Name", widget=UnfoldAdminTextInputWidget)
    permissions = forms.ModelMultipleChoiceField(
        Permission.objects.select_related("content_type"),
        required=False,
        widget=FilteredSelectMultiple("permissions", is_stacked=False),
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.user = self.instance.user if self.instance.pk else User()
        if self.user.pk:
            self.initial.update(name=self.user.username, permissions=self.user.user_permissions.all())

    def clean_name(self) -> str:
        name: str = self.cleaned_data["name"]
        self.instance.validate_name(name)
        return name


@admin.register(ServiceAccount, site=site)
class ServiceAccountPage(RightsPage):
    form = AccountForm
    list_display = ["user", "created_at"]
    fields = ["name", "members", "permissions"]
    filter_horizontal = ["members"]
    empty_text = "A service account is a user that tasks can run as. Its members have all of its rights."

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        form.user.username = form.cleaned_data["name"]
        form.user.set_unusable_password()
        form.user.save()
        form.user.user_permissions.set(form.cleaned_data["permissions"])
        obj.user = form.user
        obj.save()
