from copy import deepcopy
from functools import cache
from pathlib import Path

import pytest
import yaml
from packaging.version import Version

from tests.project.api.compatibility import breaks

COPIES = sorted((Path(__file__).parents[2] / "releases").glob("*.openapi.yaml"))
RUNS = "/api/v1/runs/"
# By the last release that a change breaks. Each has its upgrade step in CHANGELOG.md.
ANNOUNCED = {
    "0.1": [
        "context_tokens was integer and is integer/null",
        "check was null/string and is null/object/string",
        "input tables may be missing",
        "input tables was string and is null/string",
    ],
    "0.2": [
        "files was boolean and is array/boolean",
        "input dialect may be missing",
        "input dialect was string and is null/string",
    ],
}


@cache
def read(copy):
    return yaml.load(copy.read_text(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))


@pytest.fixture
def old():
    published = read(COPIES[0])
    return published | {"paths": {RUNS: published["paths"][RUNS]}}


@pytest.mark.parametrize("copy", COPIES, ids=lambda copy: copy.name)
def test_the_api_breaks_nothing_that_a_release_has_promised(copy, schema):
    assert "errand.Input" not in read(copy)["components"]["schemas"], "It was written with a plugin loaded."
    release = Version(copy.name.removesuffix(".openapi.yaml"))
    since = tuple(each for last, some in ANNOUNCED.items() if Version(last) >= release for each in some)
    assert [each for each in breaks(read(copy), schema) if not each.endswith(since)] == []


def changed(schema, path, value):
    """A copy with the value set, or with None taken away. A path starts at a component, or at a route."""
    new = deepcopy(schema)
    *steps, last = path
    place = new["paths"] if path[0].startswith("/") else new["components"]["schemas"]
    for step in steps:
        place = place[step]
    if value is None:
        del place[last]
    else:
        place[last] = value(place[last]) if callable(value) else value
    return new


def parameter(required):
    return lambda others: [*others, {"in": "query", "name": "x", "required": required, "schema": {}}]


@pytest.mark.parametrize(
    ("path", "value", "complaint"),
    [
        ([RUNS], None, f"{RUNS} is gone"),
        ([RUNS, "post"], None, f"POST {RUNS} is gone"),
        ([RUNS, "get", "parameters"], [], "is gone"),
        ([RUNS, "get", "parameters"], parameter(True), "query:x is newly required"),
        (["RunFields", "properties", "activity"], None, "activity is gone"),
        (["RunFields", "properties", "status", "enum", 0], None, "status has lost 'queued'"),
        (["RunFields", "properties", "attempts", "type"], "string", "attempts was integer and is string"),
        (["RunFields", "properties", "attempts", "type"], ["integer", "null"], "and is integer/null"),
        (["Usage", "required"], [], "may be missing"),
        (["NewRunRequest", "discriminator", "mapping", "shell"], None, "(shell) is gone"),
        (["NewRunRequestFields", "required"], lambda old: [*old, "conversation"], "is newly required"),
        (["research.Input", "required"], lambda old: [*old, "context"], "input context is newly required"),
        (["research.Result", "properties", "brief"], None, "result brief is gone"),
    ],
)
def test_a_breaking_change_is_found(old, path, value, complaint):
    found = breaks(old, changed(old, path, value))
    assert found
    assert all(each.endswith(complaint) for each in found), found


@pytest.mark.parametrize(
    ("path", "value"),
    [
        (["/api/v1/new/"], {"get": {"responses": {}, "parameters": parameter(True)([])}}),
        ([RUNS, "get", "parameters"], parameter(False)),
        (["RunFields", "properties", "new"], {"type": "string"}),
        (["RunFields", "properties", "status", "enum"], lambda old: [*old, "paused"]),
        (["NewRunRequest", "discriminator", "mapping", "new"], "#/components/schemas/shell.NewRunRequest"),
        (["research.Input", "properties", "new"], {"required": ["a"], "properties": {"a": {}}}),
    ],
)
def test_an_addition_is_let_through(old, path, value):
    assert breaks(old, changed(old, path, value)) == []
