"""Remembers answers that take a request or a process to get."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable
from typing import Any, TypeVar, cast
from weakref import WeakValueDictionary

from cachetools import TTLCache

T = TypeVar("T")

KEPT_FOR = 2 * 24 * 3600


class Memo:
    def __init__(self, size: int) -> None:
        self._answers: TTLCache[Hashable, Any] = TTLCache(size, KEPT_FOR)
        self._locks: WeakValueDictionary[Hashable, asyncio.Lock] = WeakValueDictionary()

    async def get(self, key: Hashable, find: Callable[[], Awaitable[T]]) -> T:
        """Those who ask at once take turns, so one's failure or stop is not another's."""
        async with self._locks.setdefault(key, asyncio.Lock()):
            answer = self._answers.get(key, self)
            answer = self._answers[key] = await find() if answer is self else answer
            return cast(T, answer)
