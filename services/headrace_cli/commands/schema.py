"""`headrace schema`: the JSON Schema of definitions."""

from headrace.definitions.json_schema import json_schema
from headrace_cli.terminal.text import say_json


def command() -> None:
    """It gives editors completion, and needs no server."""
    say_json(json_schema())
