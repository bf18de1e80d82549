"""Reading OpenAPI and Swagger descriptions."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agents.services.http.openapi import operations_of, parse_description

GITHUB = ["/user", "/repos/{owner}/{repo}", "/repos/{owner}/{repo}/issues/"]
YAML = """
openapi: 3.0.3
paths:
  /boats/{id}:
    parameters: [{name: id, in: path, required: true, schema: {type: integer}}]
    put:
      summary: Replace a boat
      parameters: [{$ref: '#/components/parameters/flag'}, {$ref: '#/components/parameters/loop'}]
      requestBody: {content: {application/json: {schema: {$ref: '#/components/schemas/Boat'}}}}
      responses: {200: {content: {application/json: {schema: {type: array, items: {type: string}}}}}}
components:
  parameters:
    flag: {name: flag, in: query, description: Its country., example: 2024-13-45, schema: {enum: [NO, =]}}
    loop: {$ref: '#/components/parameters/loop'}
  schemas:
    Boat:
      allOf:
        - $ref: '#/components/schemas/Boat'
        - {required: [name], properties: {id: {readOnly: true}, name: {type: string}}}
        - properties: {tender: {$ref: '#/components/schemas/Boat'}}
"""


def operations(root, base_url="https://a.example"):
    return operations_of(root, "https://a.example/docs/openapi.json", base_url)


def test_yaml_with_cyclic_references_is_written_out_briefly():
    (operation,) = operations(parse_description(YAML))
    assert operation.details.splitlines() == [
        "path id*: integer",
        "query flag: NO|=. Its country.",
        "body (application/json): "
        "{name*: string, tender: {name*: string, tender: {name*: string, tender: {…}}}}",
        "returns: [string]",
    ]


def test_swagger_has_its_base_path_bodies_and_forms():
    body = {"in": "body", "name": "b", "schema": {"$ref": "#/definitions/Pet"}}
    photo = {"in": "formData", "name": "photo", "type": "file", "required": True}
    root = {
        "basePath": "/v2",
        "paths": {"/pets": {"put": {"parameters": [body]}, "post": {"parameters": [photo]}}},
    }
    found = operations(root | {"definitions": {"Pet": {"properties": {"age": {"type": "integer"}}}}})
    assert [(each.path, each.details) for each in found] == [
        ("/v2/pets", "form photo*: file"),
        ("/v2/pets", "body: {age: integer}"),
    ]


@pytest.mark.parametrize(
    ("server", "base", "paths"),
    [
        ({"url": "https://a.example"}, "/repos/ann/boat", ["/", "/issues/"]),
        ({"url": "https://other.example"}, "/api/v3/repos/ann/boat/", ["/", "/issues/"]),
        ({"url": "/v1"}, "/v1", GITHUB),
        ({"url": "https://other.example/v1"}, "/gateway", GITHUB),
        ({"url": "/{v}", "variables": {"v": {"default": "v2"}}}, "", [f"/v2{each}" for each in GITHUB]),
    ],
)
def test_paths_are_given_as_they_follow_the_base_url(server, base, paths):
    root = {"servers": [server], "paths": {each: {"get": {}} for each in GITHUB}}
    assert [each.path for each in operations(root, f"https://a.example{base}")] == paths


def test_references_that_stand_for_millions_are_cut_short():
    wide = {"$ref": "#/wide"}
    schema = {"properties": dict.fromkeys("abcdefghij", wide), "allOf": [wide] * 50}
    root = {"wide": schema, "paths": {"/a": {"post": {"parameters": [{"in": "body", "schema": wide}]}}}}
    details = operations(root)[0].details
    assert (len(details) < 2000, details.endswith("j: {…}}")) == (True, True)


@pytest.mark.parametrize("text", ["", "<html>", "{", "a: [", '{"openapi": "3"}', "- a"])
def test_what_is_no_description_is_refused(text):
    with pytest.raises(ValueError, match=r"is neither|is not an OpenAPI"):
        parse_description(text)


NAMES = "parameters requestBody content schema properties required items allOf oneOf enum $ref in name"
ANYTHING = st.recursive(
    st.sampled_from([None, True, 1, "query", "body", "#/paths", "#"]),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(NAMES.split()), inner, max_size=3)
    ),
    max_leaves=10,
)


@given(ANYTHING)
def test_a_malformed_part_does_not_lose_the_operation(part):
    node = {
        "parameters": [part, {"in": "body", "schema": part}],
        "requestBody": part,
        "responses": {"200": part},
    }
    assert len(operations({"paths": {"/a": {"post": node}}})) == 1
