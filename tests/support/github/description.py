"""GitHub's published descriptions of its APIs, and what can be checked and filled in from them."""

import json
import os
import re
from functools import cache
from pathlib import Path

import graphql
from jsonschema import Draft4Validator

from tests.support.missing import missing

_ZERO_VALUES = {"string": "", "integer": 0, "number": 0, "boolean": False, "array": []}


def _fetched(name):
    cache_home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    file = cache_home / "crewdock-dev" / name
    if not file.exists():
        missing("GitHub's API description has not been fetched; `make test` does that")
    return file


def require_descriptions():
    return (
        _fetched("github-api-24.0.0/api.github.com.json"),
        _fetched("github-graphql-16.0.0/schema.json"),
    )


@cache
def description():
    return json.loads(require_descriptions()[0].read_bytes(), object_hook=_spell_out_nullable)


@cache
def graphql_schema():
    introspection = json.loads(require_descriptions()[1].read_bytes())
    return graphql.build_client_schema(introspection, assume_valid=True)


def _spell_out_nullable(schema):
    if schema.get("nullable") is True and isinstance(schema.get("type"), str):
        schema["type"] = [schema["type"], "null"]
        if "enum" in schema:
            schema["enum"].append(None)
    return schema


@cache
def _routes():
    """Those with the fewest variables first: `issues/comments` is not an issue's number."""
    templates = sorted(description()["paths"], key=lambda template: template.count("{"))
    return [(re.compile(re.sub(r"\{[^}]+\}", "([^/]+)", each)), each) for each in templates]


class Operation:
    def __init__(self, method, path):
        found, template = next(
            (found, template)
            for pattern, template in _routes()
            if method.lower() in description()["paths"][template]
            if (found := pattern.fullmatch(path))
        )
        self._described = description()["paths"][template][method.lower()]
        self.name = re.sub("[/-]", "_", self._described["operationId"])
        self.arguments = list(found.groups())

    def misfits_of_request(self, query, body):
        declared = map(_resolved, self._described.get("parameters", ()))
        parameters = {each["name"]: each["schema"] for each in declared}
        typed = {
            name: int(value) if parameters.get(name, {}).get("type") == "integer" else value
            for name, value in query.items()
        }
        found = _misfits({"properties": parameters, "additionalProperties": False}, typed)
        if "requestBody" in self._described:
            schema = _schema_of(self._described["requestBody"])
            found += _misfits({**schema, "additionalProperties": False}, body)
        return found

    def answer(self, status, facts):
        """The whole answer, and what in it does not fit."""
        response = self._described["responses"].get(str(status))
        if response is None:
            return facts, [f"{self.name} never answers {status}"]
        if "content" not in _resolved(response):
            return None, []
        answer = _filled(_schema_of(response), facts)
        return answer, _misfits(_schema_of(response), answer)


def _misfits(schema, value):
    validator = Draft4Validator({**schema, "components": description()["components"]})
    return [f"{error.json_path}: {error.message}" for error in validator.iter_errors(value)]


def _resolved(node):
    if "$ref" not in node:
        return node
    _, _, kind, name = node["$ref"].split("/")
    return _resolved(description()["components"][kind][name])


def _schema_of(body):
    return _resolved(_resolved(body)["content"]["application/json"]["schema"])


def _filled(schema, facts=None):
    """The facts that the schema knows, and the emptiest value for each other that it requires."""
    schema = _resolved(schema)
    if facts is not None and not isinstance(facts, dict | list):
        return facts
    if facts is None and schema.get("nullable"):
        return None
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return _filled(max(map(_resolved, choices), key=lambda c: _shared(c, facts)), facts)
    if "allOf" in schema:
        return {k: v for part in schema["allOf"] for k, v in _filled(part, facts).items()}
    if isinstance(facts, list):
        return [_filled(schema["items"], item) for item in facts]
    if "enum" in schema:
        return schema["enum"][0]
    if facts is None and schema.get("type") in _ZERO_VALUES:
        return _ZERO_VALUES[schema["type"]]
    facts, known = facts or {}, schema.get("properties", {})
    names = sorted({*schema.get("required", ()), *(facts.keys() & known.keys())})
    return {name: _filled(known[name], facts.get(name)) for name in names}


def _shared(schema, facts):
    return len(schema.get("properties", {}).keys() & (facts or {}).keys())
