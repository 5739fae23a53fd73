"""What all routers share: how requests are read, and the shape of a list."""

import inspect
import json
from collections.abc import Callable, Coroutine, Sequence
from typing import Annotated, Any, Generic, TypeVar

import orjson
from fastapi import APIRouter, Path, Query, Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel
from pydantic_core import from_json

from headrace_api.http.idempotency import HEADER, IdempotentRequest
from headrace_api.permissions.route_roles import need_of
from headrace_api.problems import invalid

T = TypeVar("T")

Limit = Annotated[int, Query(ge=1, le=1000)]
Label = Annotated[str | None, Query(min_length=1, max_length=1000)]
Id = Annotated[int, Path(ge=1, lt=2**63)]
IdCursor = Annotated[int | None, Query(ge=1, lt=2**63)]
PAGE = 100

# For routes that read their body themselves, so that a mistake in it gets its line.
DEFINITION_BODY = {
    "requestBody": {
        "required": True,
        "content": {"application/yaml": {"schema": {"type": "string"}}, "application/json": {}},
    }
}


class Page(BaseModel, Generic[T]):
    items: list[T]
    next: str | None = None


def page_of(items: Sequence[T], limit: int, cursor: Callable[[T], object]) -> Page[T]:
    """`items` holds one more than the limit if a page follows."""
    following = str(cursor(items[limit - 1])) if len(items) > limit else None
    return Page(items=list(items[:limit]), next=following)


class StrictJsonRequest(Request):
    async def json(self) -> Any:
        # Unlike the standard parser, it refuses NaN, lone surrogates and endless nesting.
        try:
            data = from_json(body := await self.body(), allow_inf_nan=False)
        except ValueError as error:
            raise invalid([f"the body is not JSON: {error}"]) from None
        params = data.get("params") if isinstance(data, dict) else None
        if isinstance(params, dict):
            params |= numbers_as_typed(params, body)
        return data


def numbers_as_typed(params: dict[str, Any], body: bytes) -> dict[str, str]:
    """A parameter is text, so `2026.10` must not pass through a float on its way there."""
    names = [name for name, value in params.items() if isinstance(value, float | list)]
    if not names:
        return {}
    typed = json.loads(body, parse_int=orjson.Fragment, parse_float=orjson.Fragment)["params"]
    return {name: orjson.dumps(typed[name]).decode() for name in names}


class JsonRoute(APIRoute):
    def __init__(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
        if need := need_of(endpoint):
            options["openapi_extra"] = {**(options.get("openapi_extra") or {}), "x-needs": need.who}
        super().__init__(path, endpoint, **options)

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_read(request: Request) -> Response:
            # `?state=` asks for no state. A change is not guessed at: its blanks are refused.
            pairs = request.scope["query_string"].split(b"&")
            query = b"&".join(pair for pair in pairs if pair.partition(b"=")[1:] != (b"=", b""))
            return await handle(Request({**request.scope, "query_string": query}, request.receive))

        async def handle_as_json(request: Request) -> Response:
            # Whatever the body is labelled: `curl -d` calls it a form.
            headers = [each for each in request.scope["headers"] if each[0] != b"content-type"]
            headers.append((b"content-type", b"application/json"))
            return await handle(
                StrictJsonRequest({**request.scope, "headers": headers}, request.receive)
            )

        handle_change = handle_as_json if self.body_field else handle

        async def handle_once(request: Request) -> Response:
            if HEADER not in request.headers or not request.scope.get("user"):
                return await handle_change(request)
            services = request.app.state.services
            keyed = IdempotentRequest(request, services.database, services.vault)
            return await keyed.answer(handle_change)

        if self.methods == {"GET"}:
            return handle_read
        # A run or an event stores its key itself: for longer, and in the statement that makes it.
        has_own_key = "idempotency_key" in inspect.signature(self.endpoint).parameters
        return handle_change if has_own_key else handle_once


def new_router(tag: str) -> APIRouter:
    return APIRouter(route_class=JsonRoute, tags=[tag])
