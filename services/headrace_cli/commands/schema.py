"""`headrace schema`: the JSON Schema of definitions."""

from headrace.definitions.schema import json_schema
from headrace_cli.text import say_json


def command() -> None:
    """It gives editors completion, and needs no server."""
    say_json(json_schema())
