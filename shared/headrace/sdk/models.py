"""Finds the models that get a class, and gives each class and each key its name in Python."""

import keyword

from headrace.definitions.fields import Model, keys_of
from headrace.definitions.jobs import JOB_TYPES
from headrace.definitions.kinds.registry import KINDS
from headrace.definitions.parsing.error_recovery import models_in


def _models() -> dict[str, type[Model]]:
    """`BashJob` is `Bash`. `WorkflowJob` stays, since a kind has its short name."""
    found: list[type[Model]] = [*KINDS.values(), *JOB_TYPES.values()]
    for model in found:  # which grows by the sections
        held = (each for field in keys_of(model).values() for each in models_in(field.annotation))
        found += [each for each in dict.fromkeys(held) if each not in found]
    taken = {model.__name__ for model in found}
    assert len(taken) == len(found), "two models have one name"
    shortened = ((model.__name__.removesuffix("Job"), model) for model in found)
    return {model.__name__ if name in taken else name: model for name, model in shortened}


MODELS = _models()
TAGS: dict[type[Model], dict[str, str]] = {
    **{model: {"kind": kind} for kind, model in KINDS.items()},
    **{model: {"type": name} for name, model in JOB_TYPES.items()},
}
"""The key that a class stands for."""


def argument_for(key: str) -> str:
    return f"{key}_" if keyword.iskeyword(key) else key
