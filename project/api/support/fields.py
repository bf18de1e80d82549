"""Serializer fields that several resources have."""

from typing import Any

from django.contrib.auth import get_user_model
from django.contrib.auth.models import Permission
from django.core.exceptions import ValidationError
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from jobs.models import Run
from jobs.models.users import USERNAME
from jobs.runs import exposure
from project.api.support.serializers import DateTimeField

MARK = {
    "type": "object",
    "properties": {"by": {"type": "string"}, "at": {"type": "string", "format": "date-time"}},
}


def names(allow_null: bool = False) -> serializers.ListField:
    return serializers.ListField(
        child=serializers.CharField(max_length=300), required=False, allow_null=allow_null
    )


def usernames() -> Any:
    return serializers.SlugRelatedField(
        USERNAME, many=True, required=False, queryset=get_user_model()._default_manager.all()
    )


@extend_schema_field(str)
class PermissionField(serializers.RelatedField[Permission, str, str]):
    def to_representation(self, value: Any) -> str:
        return f"{value.content_type.app_label}.{value.codename}"

    def to_internal_value(self, data: object) -> Permission:
        app, _, codename = str(data).partition(".")
        if permission := Permission.objects.filter(content_type__app_label=app, codename=codename).first():
            return permission
        raise serializers.ValidationError(f"No permission is named {data!r}. One is jobs.run_on_host.")


class AwareDateTimeField(DateTimeField):
    def enforce_timezone(self, value: Any) -> Any:
        if value.tzinfo is None:
            raise ValidationError("Give the time with its offset, such as 2027-01-31T07:30:00+01:00.")
        return super().enforce_timezone(value)


@extend_schema_field(MARK)
class ExposedField(serializers.Field[Any, Any, Any, Any]):
    """What first brought untrusted text into a task or a conversation. Writing null clears it."""

    def __init__(self) -> None:
        help_text = "Set once it holds text that a stranger could have written. Null clears it."
        super().__init__(required=False, allow_null=True, help_text=help_text)

    def get_attribute(self, instance: Any) -> Any:
        """List views annotate `exposed`, to save a query for each row."""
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


class ZoneField(serializers.CharField):
    def get_attribute(self, instance: Any) -> str:
        return str(getattr(instance, "nightcrew_profile", "UTC"))
