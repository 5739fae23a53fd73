"""A function's annotations say what it takes, and convert each argument."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Annotated, Any, Literal

from headrace.templates.dates.patterns import Pattern, parse_pattern
from headrace.templates.errors import ExpressionError
from headrace.templates.limits import check_length
from headrace.templates.scope_reader import ScopeReader
from headrace.templates.values.conversions import Datum, as_date, as_string, as_whole

SYNTAX_COST = 100


@dataclass(frozen=True)
class Syntax:
    """Converts text in a small language of its own. A literal is checked before any run."""

    parse: Callable[[str], object]

    def __call__(self, datum: Datum) -> object:
        return self.parse(as_string(datum))


Anything = Annotated[Datum, lambda datum: datum]
String = Annotated[str, as_string]
Nullable = Annotated[str | None, lambda datum: None if datum is None else as_string(datum)]
Whole = Annotated[int, as_whole]
OptionalWhole = Annotated[int | None, as_whole]
Date = Annotated[datetime, as_date]
DatePattern = Annotated[Pattern, Syntax(parse_pattern)]

Reads = Literal[
    "parameter",
    "job",
    "table",
    "loop",
    "items",
    "response",
    "page",
    "run",
    "event",
    "workdays",
    "calendar",
]


@dataclass(frozen=True)
class Function:
    run: Callable[..., Datum]
    """It is given the Reading first, if it asks for one."""
    reads: Reads | None = None
    """What of the scope it needs. Its first argument names the parameter, job or calendar."""
    cost: int = 1
    """The work for each character that goes in or comes out."""

    @cached_property
    def _parameters(self) -> list[inspect.Parameter]:
        return list(inspect.signature(self.run).parameters.values())

    @cached_property
    def _arguments(self) -> list[inspect.Parameter]:
        return [each for each in self._parameters if each.annotation is not ScopeReader]

    @property
    def argument_names(self) -> list[str]:
        return [each.name for each in self._arguments]

    def converter(self, index: int) -> Callable[[Datum], Any]:
        argument = self._arguments[min(index, len(self._arguments) - 1)]
        convert: Callable[[Datum], Any] = argument.annotation.__metadata__[0]
        return convert

    def counts(self) -> tuple[int, int | None]:
        """The fewest and the most arguments."""
        if any(each.kind is each.VAR_POSITIONAL for each in self._arguments):
            return len(self._arguments) - 1, None
        return sum(each.default is each.empty for each in self._arguments), len(self._arguments)

    def call(self, reading: ScopeReader, arguments: Sequence[Datum]) -> Datum:
        converted = []
        for index, argument in enumerate(arguments):
            convert = self.converter(index)
            if isinstance(argument, str):
                cost = SYNTAX_COST if isinstance(convert, Syntax) else self.cost
                reading.work.spend(len(argument) * cost)
            converted.append(convert(argument))
        if len(self._parameters) > len(self._arguments):
            converted.insert(0, reading)
        result = self.run(*converted)
        if isinstance(result, str):
            check_length(len(result))
            reading.work.spend(len(result))
        return result


def check_count(name: str, count: int, fewest: int, most: int | None) -> None:
    if count < fewest or (most is not None and count > most):
        wanted = f"{fewest}" if most == fewest else f"{fewest} to {most}"
        raise ExpressionError(
            f"{name} takes {wanted} argument{'' if wanted == '1' else 's'}, not {count}"
        )
