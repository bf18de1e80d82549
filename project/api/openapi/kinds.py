"""Describes the input and result of runs and tasks for each job, and services for each kind."""

import re
from collections import defaultdict
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import JsonSchemaMode

from jobs.models.service import SERVICE_KINDS
from jobs.registry import JOBS, Job

REFERENCE = "#/components/schemas/"
WITH_A_KIND = ("Run", "NewRunRequest", "Task", "TaskRequest")
TYPED = ("kind", "input", "result")

Schemas = dict[str, Any]


def type_by_kind(result: dict[str, Any], **_: object) -> dict[str, Any]:
    """Turn the schemas of runs and tasks into unions, with one variant for each job."""
    schemas = result["components"]["schemas"]
    kinds = sorted(JOBS, key=lambda kind: (kind != "agent", kind))  # the first is shown as the example
    for name in WITH_A_KIND:
        schemas[f"{name}Fields"] = base = schemas.pop(name)
        variants = {kind: _add_variant(schemas, name, JOBS[kind]) for kind in kinds}
        for typed in TYPED:  # a generator would take the base's loose type in place of the variant's
            base["properties"].pop(typed, None)
        base["required"] = [each for each in base.get("required", []) if each not in TYPED]
        schemas[name] = {
            "oneOf": [{"$ref": each} for each in variants.values()],
            "discriminator": {"propertyName": "kind", "mapping": variants},
        }
    _type_services(schemas)
    result["components"]["schemas"] = dict(sorted(schemas.items()))
    return result


def _type_services(schemas: Schemas) -> None:
    """A service is one object, with every kind's fields. A union would break generated clients."""
    kinds, fields = sorted(SERVICE_KINDS), defaultdict(list)
    conditions = []
    for kind in kinds:
        settings = _add_model(schemas, f"{kind}.Settings", SERVICE_KINDS[kind].settings, "validation")
        del schemas[f"{kind}.Settings"]["additionalProperties"]  # the common fields stand beside these
        for name, field in schemas[f"{kind}.Settings"]["properties"].items():
            about = f"For the kind {kind}. {field.get('description', '')}".strip()
            # A generated client would send a default, whatever the kind.
            fields[name].append(
                {key: field[key] for key in field if key != "default"} | {"description": about}
            )
        conditions.append(
            {"if": {"properties": {"kind": {"const": kind}}, "required": ["kind"]}, "then": settings}
        )
    own = {name: {"anyOf": each} if each[1:] else each[0] for name, each in fields.items()}
    for name in ("Service", "ServiceRequest", "PatchedServiceRequest"):
        schemas[name]["properties"] |= own | {"kind": {"type": "string", "enum": kinds}}
    schemas["Service"]["allOf"] = schemas["ServiceRequest"]["allOf"] = conditions


def _add_variant(schemas: Schemas, base: str, job: Job) -> str:
    stem = re.sub(r"[^\w-]", "-", job.name, flags=re.ASCII)
    own = {
        "kind": {"type": "string", "enum": [job.name]},
        "input": _add_model(schemas, f"{stem}.Input", job.input_type, "validation"),
    }
    if "result" in schemas[f"{base}Fields"]["properties"]:
        result = _add_model(schemas, f"{stem}.Result", job.result_type, "serialization")
        own["result"] = {"anyOf": [result, {"type": "null"}]}
    required = [each for each in schemas[f"{base}Fields"].get("required", []) if each in own]
    variant = {"type": "object", "properties": own, "required": required}
    schemas[f"{stem}.{base}"] = {"allOf": [{"$ref": f"{REFERENCE}{base}Fields"}, variant]}
    return f"{REFERENCE}{stem}.{base}"


def _add_model(schemas: Schemas, name: str, model: type[BaseModel], mode: JsonSchemaMode) -> dict[str, str]:
    """Nested schemas get the model's name as a prefix, since two jobs may each have a `Source`."""
    if name not in schemas:
        schemas[name] = model.model_json_schema(ref_template=f"{REFERENCE}{name}.{{model}}", mode=mode)
        schemas.update({f"{name}.{part}": each for part, each in schemas[name].pop("$defs", {}).items()})
        for own in (each for each in schemas if each == name or each.startswith(f"{name}.")):
            schemas[own].pop("title", None)  # by which a generator would name its class, and two might clash
    return {"$ref": REFERENCE + name}
