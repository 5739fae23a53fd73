"""Checks that each parameter's value fits its type and its choices."""

import re
from collections.abc import Iterator, Mapping

from headrace.checks.findings import Finding
from headrace.definitions.fields import IDENTIFIER
from headrace.definitions.problems import listed, quoted
from headrace.definitions.sections.parameters import Parameter
from headrace.definitions.template_fields import is_plain

NUMERAL = re.compile(r"-?[0-9]+(\.[0-9]+)?")


def check_parameters(params: Mapping[str, Parameter], prefix: str) -> Iterator[Finding]:
    """`prefix` is how a values file names their owner, such as `Workflow/daily`."""
    for name, parameter in params.items():
        path, subject = ("params", name), f"parameter {quoted(name)}"
        if parameter.unset:
            message = f"{subject} must be set again, as a portable export dropped its value"
            yield Finding(path, message, advice=values_advice(f"{prefix}/{name}"))
        elif parameter.value is None:
            if parameter.constant or prefix == "Workspace":
                what = "a constant" if parameter.constant else "the workspace's"
                yield Finding(path, f"{subject} is {what}, so no run can set it, but has no value")
        elif fault := value_fault(parameter, parameter.value):
            yield Finding((*path, "value"), f"the value of {subject} {fault}")
        if parameter.masked and parameter.choices:
            message = f'{subject} is masked, but its "choices" would be stored and shown in clear'
            yield Finding((*path, "choices"), message, advice="Remove one of the two")
            continue
        for index, choice in enumerate(parameter.choices or ()):
            if fault := _type_fault(parameter, choice):
                yield Finding((*path, "choices", index), f"choice {index + 1} of {subject} {fault}")


def values_advice(key: str) -> str:
    return f'Put "{key}: VALUE" in a file, and apply with --values FILE'


def value_fault(parameter: Parameter, text: str) -> str | None:
    """What is wrong with a value that is known before the run. It is never quoted."""
    if not is_plain(text):
        return None
    if parameter.type == "number" and not NUMERAL.fullmatch(text.strip()):
        return "must be a plain number, as it is masked" if parameter.masked else None
    if parameter.choices and not parameter.masked and not _is_a_choice(parameter, text):
        return f"must be {listed(map(quoted, parameter.choices))}"
    return _type_fault(parameter, text)


def _is_a_choice(parameter: Parameter, text: str) -> bool:
    choices = parameter.choices or []
    if parameter.type == "number":
        return float(text) in [float(choice) for choice in choices if NUMERAL.fullmatch(choice)]
    return text in choices


def _type_fault(parameter: Parameter, text: str) -> str | None:
    if parameter.type == "number" and not NUMERAL.fullmatch(text.strip()):
        return "must be a number"
    if parameter.type == "identifier" and not IDENTIFIER.fullmatch(text):
        return "must be an identifier: letters, digits and _, not starting with a digit"
    return None
