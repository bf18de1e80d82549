from typing import Any

from django.contrib.auth import get_user_model
from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import Group, Permission, User
from django.contrib.auth.password_validation import validate_password
from django.db import transaction
from django.db.models import QuerySet
from rest_framework import serializers, viewsets
from rest_framework.request import Request
from rest_framework.response import Response

from agents.models.profile import set_zone
from jobs.db.guard import retry_if_busy
from jobs.models import Run
from jobs.models.validators import validate_username
from jobs.outcomes import Refused
from project.api.auth.authentication import user_of
from project.api.auth.permissions import NoRuns, SuperusersWrite
from project.api.openapi.operations import extend_schema
from project.api.support.fields import PermissionField, ZoneField
from project.api.support.pagination import ById
from project.api.support.serializers import DateTimeField, EraseSerializer, ModelSerializer, Strict
from project.api.views import View
from project.api.viewsets import METHODS
from project.models import LOCKED_OUT, locks_out
from project.upkeep.erasure import erase_user


class UserSerializer(Strict, ModelSerializer[User]):
    password = serializers.CharField(
        write_only=True,
        required=False,
        allow_null=True,
        trim_whitespace=False,
        max_length=1000,
        validators=[validate_password],
        help_text="For the console. Without one, the user can only use tokens.",
    )
    groups = serializers.SlugRelatedField("name", many=True, required=False, queryset=Group.objects.all())
    permissions = PermissionField(
        source="user_permissions", many=True, required=False, queryset=Permission.objects.all()
    )
    timezone = ZoneField(required=False)
    created_at = DateTimeField(source="date_joined", read_only=True)

    class Meta:
        model = User
        fields = [
            *("username", "email", "password", "is_active", "is_staff", "is_superuser"),
            *("groups", "permissions", "timezone", "last_login", "created_at"),
        ]
        read_only_fields = ["last_login"]

    def validate_username(self, name: str) -> str:
        validate_username(name)
        return name

    @transaction.atomic
    def save(self, **_: Any) -> User:
        zone = self.validated_data.pop("timezone", None)
        if "password" in self.validated_data or self.instance is None:
            user = super().save(password=make_password(self.validated_data.get("password")))
        else:
            user = super().save()
        if zone:
            set_zone(user.pk, zone)
            user.refresh_from_db()
        return user


class UserViewSet(View, viewsets.ModelViewSet[User]):
    """A superuser manages users. Anyone else sees only themselves."""

    queryset = get_user_model()._default_manager.none()
    serializer_class = UserSerializer
    permission_classes = [NoRuns, SuperusersWrite]
    pagination_class = ById
    http_method_names = METHODS
    lookup_field, lookup_value_regex = "username", "[^/]+"

    def get_queryset(self) -> QuerySet[User]:
        user, people = user_of(self.request), User.objects.filter(nightcrew_account=None)
        people = people.select_related("nightcrew_profile").prefetch_related(
            "groups", "user_permissions__content_type"
        )
        return people if user.is_superuser else people.filter(pk=user.pk)

    def perform_update(self, serializer: Any) -> None:
        if locks_out(user_of(self.request), serializer.instance, serializer.validated_data):
            raise Refused(LOCKED_OUT)
        serializer.save()

    def perform_destroy(self, instance: User) -> None:
        if locks_out(user_of(self.request), instance):
            raise Refused(LOCKED_OUT)
        if EraseSerializer.is_asked(self.request.query_params):
            retry_if_busy(erase_user, instance)
        elif Run.objects.filter(principal=instance).exists():  # Django would load them all before it refused
            raise Refused(
                f"{instance} has runs on record. Add ?erase=true, or set is_active to false instead."
            )
        else:
            instance.delete()

    @extend_schema(parameters=[EraseSerializer])
    def destroy(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        """Delete a user. With `erase`, their tasks, conversations, runs and agents go too."""
        return super().destroy(request, *args, **kwargs)
