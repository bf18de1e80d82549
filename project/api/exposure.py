from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from jobs import exposure
from jobs.models import Run

MARK = {
    "type": "object",
    "properties": {"by": {"type": "string"}, "at": {"type": "string", "format": "date-time"}},
}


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
