"""A stored script, which jobs use and which also runs alone."""

from typing import Literal

from headrace.definitions.fields import Model, Name, Text
from headrace.definitions.parameters import Parameters


class Script(Model):
    kind: Literal["Script"]
    name: Name
    description: Text | None = None
    owner: Text | None = None
    tags: list[Text] = []
    labels: dict[Text, Text] = {}
    language: Literal["sql", "bash", "python"]
    text: Text
    params: Parameters = {}
    connection: Name | None = None
    """Where a SQL script runs when it runs alone."""
