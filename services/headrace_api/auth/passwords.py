"""Hashes and checks passwords, beside the event loop and a few at a time."""

import asyncio
import secrets
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from http import HTTPStatus
from typing import Annotated, TypeVar

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from fastapi import Depends, Request
from pydantic import Field

from headrace_api.problems import ApiError

T = TypeVar("T")

AT_ONCE = 2  # each takes 64 MiB
MOST_WAITING = 64
LONGEST = 1000

NewPassword = Annotated[str, Field(min_length=12, max_length=LONGEST)]
TypedPassword = Annotated[str, Field(max_length=LONGEST)]


class Passwords:
    def __init__(self) -> None:
        self._hasher = PasswordHasher()
        self._threads = ThreadPoolExecutor(AT_ONCE, "argon2")
        self._waiting = 0

    async def hash(self, password: str) -> str:
        return await self._in_turn(lambda: self._hasher.hash(password))

    async def matches(self, stored: str | None, password: str) -> bool:
        """It takes as long with no stored hash, so the time tells nothing about the name."""
        if stored is None:
            await self.hash(password)
            return False
        try:
            return await self._in_turn(lambda: self._hasher.verify(stored, password))
        except VerificationError:
            return False

    async def _in_turn(self, work: Callable[[], T]) -> T:
        if self._waiting >= MOST_WAITING:
            detail = "too many passwords are being checked; try again"
            raise ApiError(HTTPStatus.TOO_MANY_REQUESTS, detail, headers={"Retry-After": "5"})
        self._waiting += 1
        try:
            return await asyncio.get_running_loop().run_in_executor(self._threads, work)
        finally:
            self._waiting -= 1


def random_password() -> str:
    return secrets.token_urlsafe(15)


async def passwords_of(request: Request) -> Passwords:
    passwords: Passwords = request.app.state.passwords
    return passwords


ThePasswords = Annotated[Passwords, Depends(passwords_of)]
