"""Serializer fields that several resources have."""

from typing import Any

from django.contrib.auth.models import Permission, User
from django.core.exceptions import ValidationError
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from jobs import exposure
from jobs.models import Run

MARK = {
    "type": "object",
    "properties": {"by": {"type": "string"}, "at": {"type": "string", "format": "date-time"}},
}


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


@extend_schema_field(MARK)
class ExposedField(serializers.Field[Any, Any, Any, Any]):
    """The first cause of its holding a stranger's text. It can only be cleared, with null."""

    def __init__(self) -> None:
        help_text = "Set once it holds text that a stranger could have written. Null clears it."
        super().__init__(required=False, allow_null=True, help_text=help_text)

    def get_attribute(self, instance: Any) -> Any:
        """A list has fetched all of them at once."""
        return instance.exposed if hasattr(instance, "exposed") else exposure.mark_of(instance.pk)

    def to_representation(self, value: Any) -> Any:
        return value

    def validate_empty_values(self, data: Any) -> tuple[bool, Any]:
        if data is None and isinstance(getattr(self.context.get("request"), "auth", None), Run):
            raise serializers.ValidationError("Only a person can clear it.")
        return super().validate_empty_values(data)

    def to_internal_value(self, data: Any) -> Any:
        if data != exposure.mark_of(getattr(self.parent.instance, "pk", None)):
            raise serializers.ValidationError("It can only be cleared, with null.")
        raise serializers.SkipField
