"""What submitting a draft, or rolling back to a version, would mean downstream."""

from headrace.access.roles import Role
from headrace.definitions.parsing.documents import Document
from headrace_api.apply.impact import Impact, impact_of
from headrace_api.definition_store.changes import Change
from headrace_api.definitions.routes import TheKind
from headrace_api.definitions.versions import Which, find_version
from headrace_api.http.context import TheCaller
from headrace_api.http.routing import new_router
from headrace_api.permissions.route_roles import needs

router = new_router("versions")


@router.get("/{name}/impact")
@needs(Role.VIEWER)
async def read_impact(
    caller: TheCaller, kind: TheKind, name: str, version: Which = "draft"
) -> Impact:
    """The tables and workflows downstream of what changes if `version` becomes the newest."""
    async with caller.definition_store() as store:
        definition = await find_version(store, await store.row((kind, name)), version)
        change = Change(kind=kind, name=name, change="updated", version=None)
        documents = [Document(definition, name)]
        return await impact_of(store, caller.services.vault, documents, [change]) or Impact()
