"""Marks on a model's fields that say what they name, and how a form shows them."""

from dataclasses import dataclass
from enum import Enum


class Hint(Enum):
    MAIN = "main"
    """Shown from the start, as required keys are. The others are folded away."""
    SECRET = "secret"
    """Hidden while it is typed, and never kept in a browser."""
    LINES = "lines"
    """Text of several lines."""
    CODE = "code"
    """Code in the language that the key `language` beside it names."""


@dataclass(frozen=True, slots=True)
class Names:
    """Its texts are names: of a kind of definition, or a `Member`, `Job`, `Column` or `TableId`.

    A form offers those names. A definition that is named must exist, and counts as used.
    """

    kind: str


class OnlyWith:
    """It applies only while another key has one of these values."""

    def __init__(self, key: str, *values: str) -> None:
        self.key, self.values = key, values
