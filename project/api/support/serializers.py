"""The JSON parser and the base serializers. They reject unknown fields and unstorable values."""

import json
from collections.abc import Mapping
from datetime import UTC
from typing import IO, Any, TypeVar, cast

from django.core.exceptions import ValidationError
from django.db import models, transaction
from rest_framework import ISO_8601, serializers
from rest_framework.exceptions import ParseError
from rest_framework.parsers import JSONParser

from jobs.schemas import field_errors
from jobs.text.storable import MAX_NESTING, require_storable

M = TypeVar("M", bound=models.Model)


class StorableJSONParser(JSONParser):
    def parse(self, stream: IO[Any], media_type: str | None = None, parser_context: Any = None) -> Any:
        # `body`, unlike the stream, is held to DATA_UPLOAD_MAX_MEMORY_SIZE.
        return storable_object(parser_context["request"].body)


def storable_object(body: bytes) -> dict[str, Any]:
    try:
        data = json.loads(body)
    except RecursionError:
        raise ParseError(f"The body is nested more than {MAX_NESTING} levels deep.") from None
    except ValueError as error:
        raise ParseError(f"The body is not JSON: {error}") from None
    if not isinstance(data, dict):
        raise ParseError("The body must be a JSON object.")
    require_storable(data)
    return data


class DateTimeField(serializers.DateTimeField):
    """This and the next ignore a host's formats and time zone."""

    def __init__(self, **options: Any) -> None:
        super().__init__(format=ISO_8601, input_formats=[ISO_8601], default_timezone=UTC, **options)


class DateField(serializers.DateField):
    def __init__(self, **options: Any) -> None:
        super().__init__(format=ISO_8601, input_formats=[ISO_8601], **options)


class ModelSerializer(serializers.ModelSerializer[M]):
    serializer_field_mapping = serializers.ModelSerializer.serializer_field_mapping | {
        models.DateTimeField: DateTimeField
    }

    def build_standard_field(self, field_name: str, model_field: Any) -> Any:
        kind, options = super().build_standard_field(field_name, model_field)
        is_number = isinstance(model_field, models.DecimalField | models.BigIntegerField)
        return kind, options | ({"coerce_to_string": False} if is_number else {})


class Strict(serializers.Serializer[Any]):
    def to_internal_value(self, data: Any) -> Any:
        unknown = data.keys() - self.fields.keys() if isinstance(data, Mapping) else ()
        if unknown:
            known = ", ".join(name for name, field in self.fields.items() if not field.read_only)
            raise serializers.ValidationError(dict.fromkeys(unknown, f"Unknown field. Choose from: {known}."))
        return super().to_internal_value(data)

    @classmethod
    def read(cls, data: Any) -> dict[str, Any]:
        serializer = cls(data=data)
        serializer.is_valid(raise_exception=True)
        return dict(serializer.validated_data)


class EraseSerializer(serializers.Serializer[Any]):
    erase = serializers.BooleanField(
        default=False, help_text="Delete its runs too. Their cost stays counted."
    )

    @classmethod
    def is_asked(cls, query: Any) -> bool:
        serializer = cls(data=query)
        serializer.is_valid(raise_exception=True)
        return bool(serializer.validated_data["erase"])


class ResourceSerializer(Strict, ModelSerializer[M]):
    """Saves a model after the model's own validation, so that the API and the console agree."""

    def get_validators(self) -> list[Any]:
        return []

    def create(self, validated_data: dict[str, Any]) -> M:
        return self.update(cast("type[M]", self.Meta.model)(), validated_data)

    @transaction.atomic
    def update(self, instance: M, validated_data: dict[str, Any]) -> M:
        sets = {field.name for field in instance._meta.many_to_many} & validated_data.keys()
        for name in validated_data.keys() - sets:
            with field_errors(name):
                setattr(instance, name, validated_data[name])
        instance.clean()
        instance.validate_constraints()
        instance.save()
        for name in sets:
            getattr(instance, name).set(validated_data[name])
        return instance


def whole_number(text: str, field: str, advice: str = "Give a whole number.") -> int:
    """Parse a number from a query or a header. It must be small enough for any database."""
    if not (text.isdecimal() and len(text) < 19):
        raise ValidationError({field: advice})
    return int(text)
