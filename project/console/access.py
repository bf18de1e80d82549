from typing import Any

from django.contrib import admin, messages
from django.contrib.auth.admin import GroupAdmin, UserAdmin
from django.contrib.auth.models import Group, User
from django.http import HttpRequest
from unfold.forms import AdminPasswordChangeForm, UserChangeForm, UserCreationForm

from jobs.models import Run, ServiceAccount
from project.api.authentication import user_of
from project.console.base import OwnedPage, Page, Record
from project.models import IdempotencyKey, Token

admin.site.unregister([User, Group])


@admin.register(User)
class UserPage(UserAdmin, Page):  # type: ignore[type-arg]
    form = UserChangeForm
    add_form = UserCreationForm
    change_password_form = AdminPasswordChangeForm

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Django would list each of the runs that keep a user from being deleted."""
        kept = [user for user in objs if Run.objects.filter(principal=user).exists()]
        reasons = [f"The runs of {user}. Deactivate the user instead." for user in kept]
        return ([], {}, set(), reasons) if kept else super().get_deleted_objects(objs, request)


@admin.register(Group)
class GroupPage(GroupAdmin, Page):
    pass


@admin.register(Token)
class TokenPage(OwnedPage):
    owner_path = "user"
    list_display = ["__str__", "name", "user", "created_at", "expires_at"]
    list_select_related = ["user"]
    empty_text = "A token lets a program use the REST API as you."

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return True

    def get_queryset(self, request: HttpRequest) -> Any:
        tokens = super().get_queryset(request)
        return tokens if user_of(request).is_superuser else tokens.filter(user=request.user)

    def formfield_for_foreignkey(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        """Not for a service account: the token would outlast its maker's membership."""
        field = super().formfield_for_foreignkey(db_field, request, **kwargs)
        if not user_of(request).is_superuser:
            field.queryset = field.queryset.filter(pk=request.user.pk)
        return field

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        messages.warning(request, f"Copy the token now, since it is not shown again: {obj.issue()}")


@admin.register(IdempotencyKey)
class IdempotencyKeyPage(Record, OwnedPage):
    owner_path = "user"
    list_display = ["key", "user", "created_at"]
    list_select_related = ["user"]


@admin.register(ServiceAccount)
class ServiceAccountPage(Page):
    """For superusers alone: whoever can make one can act as any user."""

    list_display = ["user", "created_at"]

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return user_of(request).is_superuser

    has_add_permission = has_change_permission = has_delete_permission = has_view_permission
