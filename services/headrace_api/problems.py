"""Turns every error into an RFC 9457 problem."""

import re
from collections.abc import Iterable, Mapping
from http import HTTPStatus
from typing import Any

import asyncpg
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from headrace.schedules.errors import ScheduleError
from headrace.store.db.database import OUTAGES
from headrace.store.launch.launcher import BadInput
from headrace.store.launch.targets import NothingToRun

UNION_MEMBERS = ("literal[", "list[", "dict[", "function-")
CAUSES = {
    "extra_forbidden": "unknown key",
    "missing": "is required",
    "int_parsing": "must be a whole number",
    "string_type": "must be text",
    "string_pattern_mismatch": "is not written as it must be",
    "uuid_parsing": "is not an id",
}
PYDANTICS_SUBJECT = re.compile(r"^(Input|String|List|Value|Dictionary) should ")


class Mistake(BaseModel):
    message: str
    file: str | None = None
    line: int | None = None
    path: list[str | int] | None = Field(default=None, description="Within the definition")
    offset: int | None = Field(default=None, description="In the text at `path`, in characters")

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line) if part)
        return f"{place}: {self.message}" if place else self.message


class ProblemBody(BaseModel):
    type: str
    title: str
    status: int
    detail: str
    errors: list[Mistake] | None = None


PROBLEM_RESPONSES: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": ProblemBody, "description": "A problem, as application/problem+json"}
}


class ApiError(HTTPException):
    def __init__(
        self,
        status: int,
        detail: str,
        errors: list[Mistake] | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(status, detail, headers)
        self.errors = errors

    def response(self) -> Response:
        status = HTTPStatus(self.status_code)
        body = ProblemBody(
            type="about:blank",
            title=status.phrase,
            status=status,
            detail=self.detail,
            errors=self.errors,
        )
        text = body.model_dump_json(exclude_none=True)
        return Response(text, status, self.headers, "application/problem+json")


def forbidden(detail: str) -> ApiError:
    return ApiError(HTTPStatus.FORBIDDEN, detail)


def unauthorized(detail: str) -> ApiError:
    return ApiError(HTTPStatus.UNAUTHORIZED, detail, headers={"WWW-Authenticate": "Bearer"})


def not_found(what: str) -> ApiError:
    return ApiError(HTTPStatus.NOT_FOUND, f"there is no {what}")


def conflict(detail: str) -> ApiError:
    return ApiError(HTTPStatus.CONFLICT, detail)


def invalid(mistakes: Iterable[Mistake | str]) -> ApiError:
    errors = [Mistake(message=each) if isinstance(each, str) else each for each in mistakes]
    return ApiError(HTTPStatus.UNPROCESSABLE_ENTITY, "\n".join(map(str, errors)), errors)


def as_api_error(error: Exception) -> ApiError:
    match error:
        case ApiError():
            return error
        case HTTPException():
            return ApiError(error.status_code, error.detail, headers=error.headers)
        case RequestValidationError():
            return invalid(map(in_words, error.errors()[:100]))
        case BadInput():
            return invalid(error.problems)
        case ScheduleError():
            return invalid([str(error)])
        case NothingToRun():
            return ApiError(HTTPStatus.NOT_FOUND, str(error))
        case asyncpg.DataError():
            return invalid(["the request holds a value that cannot be stored, such as a NUL"])
        case asyncpg.ForeignKeyViolationError():
            return conflict("what the request is about has just been deleted")
        case ClientDisconnect():
            return ApiError(HTTPStatus.BAD_REQUEST, "the request was cut short")
        case _ if isinstance(error, OUTAGES):
            detail = "Headrace cannot reach its database; try again"
            return ApiError(HTTPStatus.SERVICE_UNAVAILABLE, detail, headers={"Retry-After": "1"})
    return ApiError(HTTPStatus.INTERNAL_SERVER_ERROR, "a fault in Headrace; the api's log has it")


def in_words(error: Mapping[str, Any]) -> str:
    # Pydantic adds the type of a union's member to the place, as in `jobs.literal['failed']`.
    steps = [str(step) for step in error["loc"][1:] or error["loc"]]
    place = ".".join(step for step in steps if not step.startswith(UNION_MEMBERS))
    cause = CAUSES.get(error["type"]) or PYDANTICS_SUBJECT.sub("must ", error["msg"])
    cause = cause.removeprefix("Value error, ").partition(" after validation")[0]
    is_of_the_whole = place in ("body", "query") and error["type"] == "value_error"
    return cause if is_of_the_whole else f"{place}: {cause}"


def answer_with_problems(app: FastAPI) -> None:
    async def answer(_: Request, error: Exception) -> Response:
        return as_api_error(error).response()

    expected = (
        HTTPException,
        RequestValidationError,
        BadInput,
        NothingToRun,
        ScheduleError,
        ClientDisconnect,
        asyncpg.ForeignKeyViolationError,
    )
    for kind in (*expected, asyncpg.DataError, *OUTAGES, Exception):
        app.add_exception_handler(kind, answer)
