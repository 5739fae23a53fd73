"""Names a function as a job's `call` does, or says why no job could import it."""

import inspect
import sys
from collections.abc import Callable, Collection
from functools import reduce

PLAIN = "Give a function that is defined with `def` at the top of a module"


def name_of_call(function: Callable[..., object], files: Collection[str]) -> str:
    """`files` are those that are building the job."""
    module, name = getattr(function, "__module__", None), getattr(function, "__qualname__", None)
    if not module or not name:
        kind = type(function).__name__
        raise ValueError(f"is a {kind}, which has no name. {PLAIN}, and its arguments in with_")
    if name.endswith("<lambda>"):
        raise ValueError(f"is a lambda, which a job cannot import. {PLAIN}")
    if "<locals>" in name:
        outer = name.partition(".<locals>")[0]
        raise ValueError(
            f"is defined inside {outer}(), where a job cannot import it. {PLAIN}, and its"
            " arguments in with_. A decorator must use functools.wraps"
        )
    if module == "__main__" or builds_definitions(inspect.unwrap(function), files):
        raise ValueError(
            f"is {name}, in a file that builds definitions. The job would run that whole file"
            " again, and would need Headrace installed. Move the function to a module of its own,"
            " and import it here"
        )
    found: object = reduce(
        lambda at, step: getattr(at, step, None), name.split("."), sys.modules.get(module)
    )
    if found != function:
        raise ValueError(f"is not what importing {module}:{name} gives. {PLAIN}")
    return f"{module}:{name}"


def builds_definitions(function: object, files: Collection[str]) -> bool:
    """Whether the function's own file does."""
    names = getattr(function, "__globals__", {})
    classes = (each.__module__ for each in names.values() if type(each) is type)
    return names.get("__file__") in files or "headrace.sdk.classes" in classes
