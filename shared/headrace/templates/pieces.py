"""What a template is cut into, and what its references give."""

from collections.abc import Callable
from dataclasses import dataclass

from pydantic import JsonValue

from headrace.definitions.sections.parameters import ParameterType

MASK = "***"


class TemplateError(Exception):
    """A template cannot be rendered. `offset` is the place in it, in characters."""

    def __init__(self, message: str, offset: int = 0) -> None:
        super().__init__(message)
        self.offset = offset


@dataclass(frozen=True, slots=True)
class Reference:
    """A `${…}`, `#{…}` or other reference, not yet parsed: in a comment it never is."""

    source: str
    offset: int


@dataclass(frozen=True, slots=True)
class Value:
    text: str
    data: JsonValue
    """What it is as a JSON value of its own."""
    type: ParameterType = "text"
    outside: bool = False
    """It comes from a run's input, an event or a job's output, so it is never code."""
    chosen: bool = False
    """It is one of its parameter's `choices`."""
    masked: bool = False
    """It holds a secret, so no message may quote it."""


Piece = str | Reference
Resolve = Callable[[Reference], Value]
