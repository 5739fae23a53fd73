"""An event trigger: which events start a workflow, and with what input."""

from typing import Annotated

from pydantic import AfterValidator, Field

from headrace.definitions.fields import DottedName, Language, Model, Text
from headrace.definitions.hints import Hint


def valid_attribute(text: str) -> str:
    if not text.strip() or text != text.strip():
        raise ValueError("must not be empty, or start or end with a space")
    return text


def valid_type(text: str) -> str:
    if {"*", "#"} & set(text.split(".")):
        raise ValueError("is matched exactly, so it takes no * or #. List each type of event")
    return valid_attribute(text)


class EventTrigger(Model):
    """Which events start a workflow, and with what input."""

    type: Annotated[Text, AfterValidator(valid_type)]
    """The event's type, which must match exactly."""
    source: Annotated[Text, AfterValidator(valid_attribute)] | None = None
    """The event's source, which must match exactly. Default: any source."""
    if_: Annotated[Text | None, Language.CONDITION, Hint.MAIN] = Field(default=None, alias="if")
    """A condition on the event. If it is false, this trigger starts no run."""
    params: Annotated[dict[DottedName, Text], Language.TEXT, Hint.MAIN] = {}
    """Values for the run's parameters, usually taken from the event."""
