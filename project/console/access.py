from typing import Any

from django.contrib import admin, messages
from django.contrib.auth.admin import GroupAdmin, UserAdmin
from django.contrib.auth.models import Group, User
from django.http import HttpRequest
from unfold.forms import AdminPasswordChangeForm, UserChangeForm, UserCreationForm

from project.console.base import OwnedPage, Page, Record
from project.models import IdempotencyKey, Token

admin.site.unregister([User, Group])


@admin.register(User)
class UserPage(UserAdmin, Page):  # type: ignore[type-arg]
    form = UserChangeForm
    add_form = UserCreationForm
    change_password_form = AdminPasswordChangeForm


@admin.register(Group)
class GroupPage(GroupAdmin, Page):
    pass


@admin.register(Token)
class TokenPage(OwnedPage):
    owner_path = "user"
    list_display = ["__str__", "user", "created_at"]

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return True

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        messages.warning(request, f"Copy the token now, since it is not shown again: {obj.issue()}")


@admin.register(IdempotencyKey)
class IdempotencyKeyPage(Record, OwnedPage):
    owner_path = "user"
    list_display = ["key", "user", "created_at"]
