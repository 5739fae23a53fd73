"""Serves `/healthz`, `/readyz` and `/metrics`."""

from http import HTTPStatus

from fastapi import Request
from fastapi.responses import PlainTextResponse

from headrace.service.metrics import CONTENT_TYPE, own_metrics
from headrace_api.http.context import TheServices
from headrace_api.http.routing import new_router
from headrace_api.permissions.route_roles import Who, needs
from headrace_api.problems import ApiError

router = new_router("probes")


@router.get("/healthz")
@needs(Who.ANYONE)
async def health() -> dict[str, str]:
    return {"status": "ok"}


@router.get("/readyz")
@needs(Who.ANYONE)
async def readiness(services: TheServices) -> dict[str, str]:
    if not services.database.reachable:
        raise ApiError(HTTPStatus.SERVICE_UNAVAILABLE, "cannot reach the database")
    return {"status": "ok"}


@router.get("/metrics", response_class=PlainTextResponse)
@needs(Who.ADMINISTRATOR)
async def read_metrics(request: Request, services: TheServices) -> PlainTextResponse:
    """This api's own and the installation's, for Prometheus. They name pools."""
    own = own_metrics("api", services.database.reachable)
    return PlainTextResponse(
        own + await request.app.state.installation_metrics.text(), media_type=CONTENT_TYPE
    )
