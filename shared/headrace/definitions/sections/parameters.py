"""A parameter of a workspace, a workflow or a script."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from headrace.definitions.fields import DottedName, Language, Model, Text, Texts
from headrace.definitions.hints import Hint

ParameterType = Literal["text", "number", "identifier"]


class Parameter(Model):
    """A named value. `NAME: TEXT` is short for `NAME: {value: TEXT}`."""

    value: Annotated[Text | None, Language.TEXT, Hint.MAIN] = None
    """A template. Without one, each run must give a value."""
    type: ParameterType = "text"
    """The value of a `number` is an expression. An `identifier` may be used in SQL without
    quotes."""
    choices: Annotated[Texts, Field(min_length=1)] | None = None
    """The only values that it may have."""
    constant: bool = False
    """If true, a run's input cannot override the value."""
    masked: Annotated[bool, Hint.MAIN] = False
    """If true, the value is stored and hidden like a secret."""
    unset: bool = False
    """Marks a value that a portable export dropped. Give it a value before you apply it."""
    description: Text | None = None


def long_form(value: object) -> object:
    if isinstance(value, list):
        raise ValueError("must be text, not a list. Put text that starts with [ in quotes")
    return value if isinstance(value, dict | Parameter) else {"value": value}


Parameters = dict[DottedName, Annotated[Parameter, BeforeValidator(long_form)]]
