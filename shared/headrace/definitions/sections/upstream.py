"""`upstream`: the tables and workflows whose updates start a workflow."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from headrace.definitions.fields import Model, Name, Text, as_list
from headrace.definitions.hints import Hint, Names

MOST_INPUTS = 200


class Upstream(Model):
    """The tables and workflows whose updates start a workflow."""

    tables: Annotated[
        list[Annotated[Text, Field(max_length=1000)]],
        Field(max_length=MOST_INPUTS),
        BeforeValidator(as_list),
        Names("TableId"),
        Hint.MAIN,
    ] = []
    """Tables, as `CONNECTION/SCHEMA.TABLE`. A job that writes one and succeeds is an update."""
    workflows: Annotated[
        list[Name],
        Field(max_length=MOST_INPUTS),
        BeforeValidator(as_list),
        Names("Workflow"),
        Hint.MAIN,
    ] = []
    """Workflows. A run that succeeds is an update."""
    any: Annotated[bool, Hint.MAIN] = False
    """Starts a run when any of them has an update. Default: when all of them have."""
