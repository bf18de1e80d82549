"""The order of an object's fields. PostgreSQL loses it, but keeps that of a JSON Schema's `required`."""

from typing import Any


def required_first(fields: dict[str, Any], schema: object) -> dict[str, Any]:
    required = schema.get("required") if isinstance(schema, dict) else None
    if not isinstance(required, list):
        return fields
    return {name: fields[name] for name in required if name in fields} | fields


def ordered_by(schema: object, value: Any) -> Any:
    """Order an object, and the objects that are its fields."""
    if not (isinstance(value, dict) and isinstance(schema, dict)):
        return value
    own = properties if isinstance(properties := schema.get("properties"), dict) else {}
    return {name: ordered_by(own.get(name), each) for name, each in required_first(value, schema).items()}
