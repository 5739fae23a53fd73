"""The errors of a reference, worded so that they never reveal a masked value."""

from collections.abc import Iterable

from headrace.definitions.spelling import Speller
from headrace.templates.pieces import Reference, TemplateError

LONGEST_QUOTE = 60


class ExpressionError(Exception):
    """`problem` never quotes a value. `detail` may, and is left out if a masked one was read."""

    def __init__(self, problem: str, detail: str = "", offset: int | None = None) -> None:
        super().__init__(problem)
        self.problem = problem
        self.detail = detail
        self.offset = offset
        """The place within the reference."""

    def at(self, reference: Reference) -> TemplateError:
        message = f"{shortened(reference.source)}: {self.problem}{self.detail}"
        return TemplateError(message, reference.offset + (self.offset or 0))


class AbsentJob(ExpressionError):
    """An expression needs a job that was left out of the run."""


class MissingSecret(ExpressionError):
    """The one mistake in a masked parameter that can be told in full."""


class TooDeep(ExpressionError):
    """Whether it arises depends on where evaluation began, so it is never remembered."""


class BadParameter(ExpressionError):
    """A parameter has no value. It passes unchanged through those that refer to it."""

    def __init__(self, problem: str, absent_job: bool = False) -> None:
        super().__init__(problem)
        self.absent_job = absent_job


def shortened(text: str) -> str:
    line = " ".join(text[: LONGEST_QUOTE + 1].splitlines())
    return line if len(text) <= LONGEST_QUOTE else line[:LONGEST_QUOTE] + "…"


def suggestion(name: str, known: Iterable[str]) -> str:
    nearest = Speller(list(known)).nearest(name)
    return f'. Did you mean "{nearest}"?' if nearest else ""


def place(text: str, offset: int) -> str:
    line, column = text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset)
    return f"line {line}, column {column}"
