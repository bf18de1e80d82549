"""Serializer fields that several resources have."""

from typing import Any

from django.contrib.auth.models import Permission, User
from django.core.exceptions import ValidationError
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers


def usable_username(name: str) -> str:
    if name != User.normalize_username(name) or not name.strip("."):
        raise ValidationError("No login form or address could give this name.")
    return name


def names(allow_null: bool = False) -> serializers.ListField:
    return serializers.ListField(
        child=serializers.CharField(max_length=300), required=False, allow_null=allow_null
    )


def usernames() -> Any:
    return serializers.SlugRelatedField("username", many=True, required=False, queryset=User.objects.all())


@extend_schema_field(str)
class PermissionField(serializers.RelatedField[Permission, str, str]):
    def to_representation(self, value: Any) -> str:
        return f"{value.content_type.app_label}.{value.codename}"

    def to_internal_value(self, data: object) -> Permission:
        app, _, codename = str(data).partition(".")
        if permission := Permission.objects.filter(content_type__app_label=app, codename=codename).first():
            return permission
        raise serializers.ValidationError(f"No permission is named {data!r}. One is jobs.run_on_host.")


class Moment(serializers.DateTimeField):
    def enforce_timezone(self, value: Any) -> Any:
        if value.tzinfo is None:
            raise ValidationError("Give the time with its offset, such as 2027-01-31T07:30:00+01:00.")
        return super().enforce_timezone(value)
