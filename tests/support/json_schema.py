"""Checks YAML against the JSON Schema of definitions, as an editor would."""

import json
from functools import cache

from jsonschema import Draft202012Validator
from ruamel.yaml import YAML

from headrace.definitions.json_schema import json_schema


@cache
def validator():
    return Draft202012Validator(json_schema())


def schema_problems(text):
    # To editors, which read YAML 1.2's core schema, a date is text.
    documents = json.dumps(list(YAML(typ="safe", pure=True).load_all(text)), default=str)
    return [
        f"the JSON Schema refuses {error.json_path}: {error.message}"
        for document in json.loads(documents)
        for error in validator().iter_errors(document)
    ]
