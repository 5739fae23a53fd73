"""A parameter of a workspace, a workflow or a script."""

from typing import Annotated, Literal

from pydantic import BeforeValidator

from headrace.definitions.fields import DottedName, Language, Model, Text

ParameterType = Literal["text", "number", "identifier"]


class Parameter(Model):
    value: Annotated[Text | None, Language.TEXT] = None
    """A template. Without one, each run must give a value."""
    type: ParameterType = "text"
    choices: list[Text] | None = None
    """The only values that it may have."""
    constant: bool = False
    """A run cannot override it."""
    masked: bool = False
    """Stored and hidden like a secret."""
    description: Text | None = None


def long_form(value: object) -> object:
    return value if isinstance(value, dict | Parameter) else {"value": value}


Parameters = dict[DottedName, Annotated[Parameter, BeforeValidator(long_form)]]
