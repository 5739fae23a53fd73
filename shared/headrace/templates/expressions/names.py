"""Resolves the names in a reference, and checks how each is used."""

from headrace.templates.dates.short_forms import is_business_date
from headrace.templates.errors import ExpressionError, shortened, suggestion
from headrace.templates.expressions.syntax_tree import (
    Branch,
    Call,
    Choice,
    Literal,
    Node,
    Sampled,
    Secret,
    Variable,
)
from headrace.templates.functions import catalog
from headrace.templates.functions.methods import METHODS
from headrace.templates.functions.signatures import Function, Syntax, check_count

# What DataArts has, and a template cannot do.
NEED_IO = ("OBSUtil.", "Job.trigger", "Job.getRunningData", "Job.getInsertJobId")


def braced(name: str, offset: int) -> Node:
    """The meaning of `${name}`."""
    prefix, dot, rest = name.partition(".")
    job, _, key = rest.partition(".")
    match prefix + dot:
        case "secret." if rest:
            return Secret(rest)
        case "secret.":
            raise ExpressionError("write ${secret.NAME}")
        case "jobs." if job and key == "output":
            return Call(name, catalog.JOB_OUTPUT, (Literal(job),), offset)
        case "jobs." if job and key == "table":
            raise ExpressionError(
                'a table can only be a whole value in "with" of a call. '
                "Job.getNodeRows gives the rows of a small one"
            )
        case "jobs.":
            raise ExpressionError("write ${jobs.NAME.output}; JSONUtil.path takes a part out of it")
        case "qing." if job and key == "result_data":
            return Call(name, catalog.RESULT_DATA, (Literal(job),), offset)
        case "qing." if name in catalog.QING:
            return Call(name, catalog.QING[name], (), offset)
        case "qing.":
            raise _unknown("name", name, [*catalog.QING, f"qing.{job}.result_data"])
        case "dlf.":
            return Variable((name, rest), offset)
    return Variable((name,), offset, or_date=is_business_date(name))


def property_of(name: str, offset: int) -> Call:
    if name in catalog.CALLABLE:
        raise ExpressionError(f"{name} is a function: write {name}(…)")
    if name not in catalog.PROPERTIES:
        raise _unknown("name", name, [*catalog.PROPERTIES, *catalog.CALLABLE])
    return Call(name, catalog.PROPERTIES[name], (), offset)


def function_call(name: str, arguments: tuple[Node, ...], offset: int) -> Node:
    if name == "if_then":
        check_count(name, len(arguments), 3, 3)
        return Choice((Branch(arguments[0], arguments[1], offset),), arguments[2])
    if name in catalog.SAMPLE_ONLY:
        count = catalog.SAMPLE_ONLY[name].counts()[0] + 1
        check_count(name, len(arguments), count, count)
        return arguments[-1]
    if name in catalog.SAMPLED:
        count = catalog.SAMPLED[name].counts()[0]
        check_count(name, len(arguments), count, count + 1)
        call = checked_call(name, catalog.SAMPLED[name], arguments[:count], offset)
        return Sampled(call, arguments[-1]) if len(arguments) > count else call
    if name in catalog.BY_CALENDAR:
        check_count(name, len(arguments), 2, 3)
        return checked_call(name, catalog.BY_CALENDAR[name][len(arguments) - 2], arguments, offset)
    if name in catalog.PROPERTIES:
        raise ExpressionError(f"{name} is not a function: write it without ()")
    if name not in catalog.FUNCTIONS:
        raise _unknown("function", name, [*catalog.CALLABLE, *catalog.PROPERTIES])
    return checked_call(name, catalog.FUNCTIONS[name], arguments, offset)


def checked_call(name: str, function: Function, arguments: tuple[Node, ...], offset: int) -> Call:
    check_count(name, len(arguments), *function.counts())
    for index, argument in enumerate(arguments):
        convert = function.converter(index)
        if isinstance(convert, Syntax) and isinstance(argument, Literal):
            convert(argument.value)
    return Call(name, function, arguments, offset)


def method_call(receiver: Node, name: str, arguments: tuple[Node, ...], offset: int) -> Call:
    if name not in METHODS:
        if isinstance(receiver, Variable):
            # Most likely a misspelt object, as in Evn.get("a").
            holder = receiver.names[0]
            known = [*catalog.CALLABLE, *(f"{holder}.{method}" for method in METHODS)]
            raise _unknown("function", f"{holder}.{name}", known)
        raise _unknown("method", name, list(METHODS))
    fewest, most = METHODS[name].counts()
    check_count(name, len(arguments), fewest - 1, most and most - 1)
    return Call(name, METHODS[name], arguments, offset)


def _unknown(what: str, name: str, known: list[str]) -> ExpressionError:
    advice = suggestion(name, known)
    if name.startswith(NEED_IO):
        advice = ", as a template reads nothing outside its run. Do that in a job"
    return ExpressionError(f'there is no {what} "{shortened(name)}"{advice}')
