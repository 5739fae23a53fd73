"""A parsed reference. Sequences are flat, so only real nesting makes a tree deep."""

from collections.abc import Container, Iterator
from typing import NamedTuple

from headrace.templates.functions.signatures import Function
from headrace.templates.values.conversions import Datum


class Literal(NamedTuple):
    value: Datum


class Variable(NamedTuple):
    names: tuple[str, ...]
    """The first of these that is a parameter."""
    offset: int
    or_date: bool = False


class Secret(NamedTuple):
    name: str


class Operand(NamedTuple):
    """A `${…}` in an expression, which takes its type from its text."""

    reference: "Node"


class Interpolation(NamedTuple):
    parts: tuple["Node", ...]


class Call(NamedTuple):
    name: str
    function: Function
    arguments: tuple["Node", ...]
    offset: int


class Sampled(NamedTuple):
    call: Call
    sample: "Node"


class Member(NamedTuple):
    key: "Node"
    offset: int


class Access(NamedTuple):
    """A value, then keys, indexes and methods. A method's Call leaves out its receiver."""

    start: "Node"
    steps: tuple[Member | Call, ...]


class Operation(NamedTuple):
    symbol: str
    operand: "Node"
    offset: int


class Chain(NamedTuple):
    """Operators of one precedence, from the left. An Operation that stands alone is unary."""

    first: "Node"
    rest: tuple[Operation, ...]


class Branch(NamedTuple):
    condition: "Node"
    result: "Node"
    offset: int


class Choice(NamedTuple):
    branches: tuple[Branch, ...]
    otherwise: "Node"


Node = (
    Literal
    | Variable
    | Secret
    | Operand
    | Interpolation
    | Call
    | Sampled
    | Access
    | Operation
    | Chain
    | Choice
)


class Parsed(NamedTuple):
    root: Node
    variables: tuple[Variable, ...] = ()
    reads: tuple[Call, ...] = ()
    """The calls that read the scope, in any branch."""


def literal_name(call: Call) -> str | None:
    """The parameter or job that a call reads, unless the name is computed."""
    first = call.arguments[0]
    return first.value if isinstance(first, Literal) and isinstance(first.value, str) else None


def unknown(parsed: Parsed, declared: Container[str]) -> Iterator[Variable]:
    """The names, in any branch, that stand for nothing."""
    for variable in parsed.variables:
        if not variable.or_date and not any(name in declared for name in variable.names):
            yield variable
