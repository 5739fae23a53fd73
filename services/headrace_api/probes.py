"""Is the api alive, and can it do its work?"""

from http import HTTPStatus

from headrace_api.context import TheServices
from headrace_api.problems import ApiError
from headrace_api.routing import new_router

router = new_router("probes")


@router.get("/healthz")
async def health() -> dict[str, str]:
    return {"status": "ok"}


@router.get("/readyz")
async def readiness(services: TheServices) -> dict[str, str]:
    if not services.database.reachable:
        raise ApiError(HTTPStatus.SERVICE_UNAVAILABLE, "cannot reach the database")
    return {"status": "ok"}
