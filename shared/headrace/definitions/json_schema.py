"""The JSON Schema of definitions, which gives editors completion."""

import re
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from headrace.definitions import fields, times
from headrace.definitions.jobs import JOB_TYPES, http
from headrace.definitions.jobs.job import valid_use
from headrace.definitions.jobs.load import as_mapping
from headrace.definitions.kinds.project import Project
from headrace.definitions.kinds.registry import KINDS, Definition
from headrace.definitions.sections.http_request import as_upper
from headrace.definitions.sections.month_days import parse_month_day
from headrace.definitions.sections.parameters import long_form

SCALARS = ["string", "number", "boolean"]
TRUTHS = ("true", "false", "yes", "no", "on", "off", "y", "n", "t", "f", "1", "0")
# Editors and validators share no way to say "a letter of any script", so these exclude instead.
LETTER = r"[^\x00-\x2c./\x3a-\x40\x5b-\x5e\x60\x7b-\x7f]"
MONTH_DAY = {
    "type": ["integer", "string"],
    "minimum": 1,
    "maximum": 31,
    "pattern": "^((0?[1-9]|[12][0-9]|3[01])(st|nd|rd|th)?|[Ll][Aa][Ss][Tt]"
    "|[A-Za-z1-4]+ +[A-Za-z.]+)$",
    "examples": [1, 15, "last", "last fri"],
}
PATTERNS = {
    fields.valid_name: f"^{LETTER}{{1,64}}$",
    fields.valid_dotted_name: rf"^({LETTER}|\.){{1,64}}$",
    valid_use: f"^{LETTER}{{1,64}}(@[1-9][0-9]*)?$",
    http.valid_status: "^[1-5]([0-9]{2}|[xX]{2})$",
}


def json_schema() -> dict[str, Any]:
    """For one document: a definition, an array of them, or nothing."""
    parts = TypeAdapter(Definition | Project).json_schema(schema_generator=AsWritten)["$defs"]
    parts["Definition"] = _one_of("kind", {kind: f"#/$defs/{kind}" for kind in (*KINDS, "Project")})
    definition = {"$ref": "#/$defs/Definition"}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "Headrace definitions",
        "if": {"type": "array"},
        "then": {"items": _or_nothing(definition)},
        "else": _or_nothing(definition),
        "$defs": dict(sorted(parts.items())),
    }


class AsWritten(GenerateJsonSchema):
    """Describes what users may write, which is more than what the models hold."""

    def sort(self, value: JsonSchemaValue, parent_key: str | None = None) -> JsonSchemaValue:
        return value

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def function_before_schema(self, schema: Any) -> JsonSchemaValue:
        found = super().function_before_schema(schema)
        function = schema["function"]["function"]
        if function is fields.as_text:
            return {"type": SCALARS}
        if function in (fields.as_list, times.with_ranges_listed):
            return {"anyOf": [found, found["items"]]}
        if function is long_form:
            return {"anyOf": [found, {"type": [*SCALARS, "null"]}]}
        if function is as_mapping:
            return {"anyOf": [found, {"type": ["string", "integer"]}]}
        if function in (fields.as_lower, as_upper):
            return {"anyOf": [found, _in_any_case(found.get("enum") or [found["const"]])]}
        if function is times.parse_weekday:
            return {"anyOf": [found, _in_any_case(f"{day[:2]}.*" for day in found["enum"])]}
        if function is parse_month_day:
            return MONTH_DAY
        return found

    def function_after_schema(self, schema: Any) -> JsonSchemaValue:
        found = super().function_after_schema(schema)
        pattern = PATTERNS.get(schema["function"]["function"])
        return {**found, "pattern": pattern} if pattern else found

    def int_schema(self, schema: core_schema.IntSchema) -> JsonSchemaValue:
        text = {"type": ["integer", "string"], "pattern": r"^\s*\+?[0-9][0-9_]*(\.0+)?\s*$"}
        return super().int_schema(schema) | text

    def float_schema(self, schema: core_schema.FloatSchema) -> JsonSchemaValue:
        text = {"type": ["number", "string"], "pattern": r"^\s*[0-9_.eE+-]+\s*$"}
        return super().float_schema(schema) | text

    def bool_schema(self, schema: core_schema.BoolSchema) -> JsonSchemaValue:
        return {"anyOf": [{"type": "boolean"}, {"enum": [0, 1]}, _in_any_case(TRUTHS)]}

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        """A key that may be left out may also have nothing after it."""
        found = super().default_schema(schema)
        found.pop("default", None)
        default = schema.get("default")
        if found.get("anyOf", [{}])[-1] != {"type": "null"}:
            found = {"anyOf": [*found.get("anyOf", [found]), {"type": "null"}]}
        return found | ({"default": default} if isinstance(default, str | int | float) else {})

    def tagged_union_schema(self, schema: core_schema.TaggedUnionSchema) -> JsonSchemaValue:
        found = super().tagged_union_schema(schema)
        if schema["discriminator"] != "type":
            return found
        refs = dict(zip(JOB_TYPES, (choice["$ref"] for choice in found["oneOf"]), strict=True))
        return _one_of("type", refs)


def _one_of(key: str, refs: dict[str, str]) -> JsonSchemaValue:
    """Unlike oneOf, this makes an editor report only on the kind or type that is given."""
    cases = [
        {"if": {"properties": {key: {"const": name}}, "required": [key]}, "then": {"$ref": ref}}
        for name, ref in refs.items()
    ]
    properties = {key: {"enum": list(refs)}}
    return {"type": "object", "properties": properties, "required": [key], "allOf": cases}


def _or_nothing(schema: JsonSchemaValue) -> JsonSchemaValue:
    return {"if": {"type": "null"}, "else": schema}


def _in_any_case(words: Any) -> JsonSchemaValue:
    spelt = (
        re.sub("(?i)[a-z]", lambda c: f"[{c[0].upper()}{c[0].lower()}]", word) for word in words
    )
    return {"type": "string", "pattern": f"^({'|'.join(spelt)})$"}
