"""Keeps long computations off the event loop, and short ones on it, where they are cheap."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from headrace.definitions.kinds.registry import Definition
from headrace.definitions.kinds.workflow import Workflow
from headrace.templates.limits import BRIEF_WORK, TakesLong, briefly

JOB_COST = 5000

T = TypeVar("T")

_IS_HURRIED = ContextVar("is_hurried", default=False)


@contextmanager
def hurried(is_hurried: bool = True) -> Iterator[None]:
    """Within it, `without_stalling` raises TakesLong rather than wait for a thread.

    It is for a loop that others wait for, around what changes nothing before it has rendered.
    """
    before = _IS_HURRIED.set(is_hurried)
    try:
        yield
    finally:
        _IS_HURRIED.reset(before)


async def without_stalling(work: Callable[[], T], weight: int = 0) -> T:
    """Does it at once or, if its `weight` or its templates are too much for that, in a thread.

    It may be begun twice, so it must change nothing.
    """
    if weight <= BRIEF_WORK:
        try:
            return briefly(work)
        except TakesLong:
            pass
    if _IS_HURRIED.get():
        raise TakesLong
    return await asyncio.to_thread(work)


def weight_of(*definitions: Definition | None) -> int:
    """What it takes to go through them, in the units of a template's work."""
    return JOB_COST * sum(len(d.jobs) if isinstance(d, Workflow) else 1 for d in definitions)
