"""What is the value of a parsed reference?"""

import re
from collections.abc import Callable, Mapping
from typing import Any

from headrace.templates.dates.short_forms import business_date
from headrace.templates.expressions import nodes, operators
from headrace.templates.expressions.data import Datum, JsonText, as_boolean, as_number
from headrace.templates.expressions.nodes import Node
from headrace.templates.expressions.texts import joined, text_of
from headrace.templates.mistakes import AbsentJob, BadParameter, Mistake
from headrace.templates.reading import Reading

_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?")


class _At:
    """Gives a mistake its place, unless something within has given it one."""

    def __init__(self, offset: int) -> None:
        self._offset = offset

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        if isinstance(error, Mistake) and error.offset is None:
            error.offset = self._offset


def evaluate(node: Node, reading: Reading) -> Datum:
    return _EVALUATORS[type(node)](node, reading)


def _variable(node: nodes.Variable, reading: Reading) -> Datum:
    with _At(node.offset):
        for name in node.names:
            if name in reading.declared:
                return reading.parameter(name, reading.view)
        return business_date(node.names[0], reading.plan_time)


def _operand(node: nodes.Operand, reading: Reading) -> Datum:
    datum = evaluate(node.reference, reading)
    if datum is None:
        return None
    text = text_of(datum, reading.work)
    if isinstance(datum, list | dict):
        text = JsonText(text)
        text.parsed = datum
        return text
    if number := _NUMBER.match(text):
        reading.work.spend(number.end())
        if number.end() == len(text):
            return as_number(text)
    return text == "true" if text in ("true", "false") else text


def _interpolation(node: nodes.Interpolation, reading: Reading) -> Datum:
    texts = [text_of(evaluate(part, reading), reading.work) for part in node.parts]
    return joined(texts, reading.work)


def _call(node: nodes.Call, reading: Reading, *receiver: Datum) -> Datum:
    arguments = list(receiver)
    for argument in node.arguments:
        arguments.append(evaluate(argument, reading))
    with _At(node.offset):
        return node.function.call(reading, arguments)


def _sampled(node: nodes.Sampled, reading: Reading) -> Datum:
    first, *rest = node.call.arguments
    try:
        source = evaluate(first, reading)
    except (AbsentJob, BadParameter) as mistake:
        if isinstance(mistake, BadParameter) and not mistake.absent_job:
            raise
        return evaluate(node.sample, reading)
    return _call(node.call._replace(arguments=tuple(rest)), reading, source)


def _access(node: nodes.Access, reading: Reading) -> Datum:
    datum = evaluate(node.start, reading)
    for step in node.steps:
        if isinstance(step, nodes.Call):
            datum = _call(step, reading, datum)
        else:
            with _At(step.offset):
                datum = operators.member(datum, evaluate(step.key, reading))
    return datum


def _unary(node: nodes.Operation, reading: Reading) -> Datum:
    with _At(node.offset):
        return operators.unary(node.symbol, evaluate(node.operand, reading))


def _chain(node: nodes.Chain, reading: Reading) -> Datum:
    datum = evaluate(node.first, reading)
    for symbol, operand, offset in node.rest:
        with _At(offset):
            if symbol not in ("&&", "||"):
                datum = operators.binary(symbol, datum, evaluate(operand, reading), reading.work)
            elif as_boolean(datum) == (symbol == "||"):
                return symbol == "||"
            else:
                datum = as_boolean(evaluate(operand, reading))
    return datum


def _choice(node: nodes.Choice, reading: Reading) -> Datum:
    for condition, result, offset in node.branches:
        with _At(offset):
            if as_boolean(evaluate(condition, reading)):
                return evaluate(result, reading)
    return evaluate(node.otherwise, reading)


_EVALUATORS: Mapping[type, Callable[[Any, Reading], Datum]] = {
    nodes.Literal: lambda node, reading: node.value,
    nodes.Variable: _variable,
    nodes.Operand: _operand,
    nodes.Interpolation: _interpolation,
    nodes.Call: _call,
    nodes.Sampled: _sampled,
    nodes.Access: _access,
    nodes.Operation: _unary,
    nodes.Chain: _chain,
    nodes.Choice: _choice,
}
