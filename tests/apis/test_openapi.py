"""Reading OpenAPI documents, and the requests that their parameters make."""

import json

import pytest

from horncell.errors import HorncellError
from horncell.toolsmith.contracts import operation_of
from horncell.toolsmith.documents import Documents
from horncell.toolsmith.reading import read_api
from horncell.toolsmith.requests import request_of

DOCUMENT = """
openapi: 3.0.3
servers: [{url: "https://{region}.example.com/v1/", variables: {region: {default: eu}}}]
components:
  securitySchemes: {key: {type: apiKey, in: header, name: X-Key}}
  schemas:
    Named: {type: object, required: [id, name], properties: {id: {readOnly: true}, name: {type: string}}}
    Team:
      allOf:
        - $ref: '#/components/schemas/Named'
        - $ref: '#/components/schemas/Team'
        - properties:
            country: {$ref: 'parts/country.yaml'}
            parent: {$ref: '#/components/schemas/Team'}
paths:
  /teams/{team}:
    parameters: [{name: team, in: path, schema: {type: string}}]
    put:
      operationId: Teams.replaceOne
      parameters: [{name: team, in: query, schema: {type: integer}}]
      requestBody: {content: {application/json: {schema: {$ref: '#/components/schemas/Team'}}}}
      responses: {200: {content: {application/json: {schema: {$ref: '#/components/schemas/Team'}}}}}
    get: {servers: [{url: "https://files.example.com"}]}
    post: {requestBody: {content: {image/png: {}}}}
    delete: {parameters: [$ref: '../outside.yaml']}
"""


def imported(folder, text, **fields):
    (folder / "api" / "parts").mkdir(parents=True)
    (folder / "api" / "parts" / "country.yaml").write_text("{type: string, nullable: true, enum: [NO, SE]}")
    (folder / "outside.yaml").write_text("{name: x, in: query}")
    (folder / "api" / "api.yaml").write_text(text)
    return read_api({"file": "api/api.yaml", **fields}, folder, Documents())


def test_a_document_with_cycles_and_other_files(tmp_path):
    api, operations, left_out = imported(tmp_path, DOCUMENT)
    assert (api.url, api.auth.header) == ("https://eu.example.com/v1", "X-Key")
    [(name, put)] = operations.items()
    assert name == "teams_replace_one"
    assert list(put.params) == ["team", "query_team", "name", "country", "parent"]
    assert put.params["name"].required and "id" in put.output["properties"]
    assert put.params["country"].schema == {"type": ["string", "null"], "enum": ["NO", "SE"]}
    assert "country" in put.params["parent"].schema["properties"]["parent"]["properties"]
    request = request_of(put, {"team": "a b", "query_team": 2, "name": "A"})
    assert (request.target, json.loads(request.body)) == ("/teams/a%20b?team=2", {"name": "A"})
    assert "files.example.com" in left_out["get_teams_team"]
    assert "image/png" in left_out["post_teams_team"] and "outside.yaml" in left_out["delete_teams_team"]


def test_a_document_cannot_name_the_operators_variables(tmp_path):
    api, _, _ = imported(tmp_path, DOCUMENT.replace("default: eu", "default: '${HOME}'"), include=["teams_*"])
    assert "${" not in api.url


def test_swagger_is_refused_by_name(tmp_path):
    with pytest.raises(HorncellError, match=r"OpenAPI 2\.0\. Convert"):
        imported(tmp_path, "swagger: '2.0'")


LIST, OBJECT = ["a", "b,c"], {"x": 1, "y": True}


@pytest.mark.parametrize(
    ("place", "style", "explode", "value", "target"),
    [
        ("path", "simple", False, OBJECT, "/x,1,y,true"),
        ("path", "simple", True, OBJECT, "/x=1,y=true"),
        ("path", "label", False, LIST, "/.a,b%2Cc"),
        ("path", "label", True, LIST, "/.a.b%2Cc"),
        ("path", "matrix", False, LIST, "/;p=a,b%2Cc"),
        ("path", "matrix", True, LIST, "/;p=a;p=b%2Cc"),
        ("path", "matrix", True, OBJECT, "/;x=1;y=true"),
        ("query", None, None, LIST, "/?p=a&p=b%2Cc"),
        ("query", "form", False, OBJECT, "/?p=x,1,y,true"),
        ("query", "spaceDelimited", None, LIST, "/?p=a%20b%2Cc"),
        ("query", "pipeDelimited", None, LIST, "/?p=a%7Cb%2Cc"),
        ("query", "deepObject", True, {"x": {"y": [5]}}, "/?p%5Bx%5D%5By%5D%5B0%5D=5"),
        ("query", "json", None, {"x": 1}, "/?p=%7B%22x%22%3A1%7D"),
    ],
)
def test_styles(place, style, explode, value, target):
    params = {"p": {"in": place, "style": style, "explode": explode}}
    operation = operation_of({"path": "/{p}" if place == "path" else "/", "params": params})
    assert request_of(operation, {"p": value}).target == target
