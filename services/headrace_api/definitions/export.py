"""Exports a workspace's definitions as YAML that `apply` takes. It never holds a secret."""

import asyncio
from typing import Annotated

from fastapi import Query, Response

from headrace.access.roles import Role
from headrace.definitions.kinds.registry import KINDS, to_body
from headrace_api.definition_store.yaml_export import portable as made_portable
from headrace_api.definition_store.yaml_export import to_yaml, without_tokens
from headrace_api.http.context import TheCaller
from headrace_api.http.routing import new_router
from headrace_api.permissions.route_roles import needs
from headrace_api.problems import not_found

router = new_router("definitions")


@router.get(
    "/export", response_class=Response, responses={200: {"content": {"application/yaml": {}}}}
)
@needs(Role.VIEWER)
async def export(
    caller: TheCaller,
    name: Annotated[list[str], Query(default_factory=list)],
    portable: bool = False,
) -> Response:
    """The newest versions of all, or of each `name`. `portable` drops variables' values."""
    async with caller.definition_store() as store:
        rows = [row for row in await store.everything() if row["version_id"]]
        if missing := set(name) - {row["name"] for row in rows}:
            raise not_found(f'definition "{min(missing)}"')
        rows.sort(key=lambda row: list(KINDS).index(row["kind"]))
        found = [await store.definition(row) for row in rows if not name or row["name"] in name]
        catalog = await store.catalog(found)

    def text() -> str:
        prepare = made_portable if portable else without_tokens
        return to_yaml([to_body(prepare(each, catalog)) for each in found])

    return Response(await asyncio.to_thread(text), media_type="application/yaml")
