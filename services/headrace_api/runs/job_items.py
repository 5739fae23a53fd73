"""Lists the items of a `for_each` job."""

from headrace.access.roles import Role
from headrace.runs.states import State
from headrace_api.http.context import TheCaller
from headrace_api.http.routing import PAGE, IdCursor, Limit, Page, new_router, page_of
from headrace_api.permissions.route_roles import needs
from headrace_api.problems import not_found
from headrace_api.runs.views import ItemView, find_run, run_id_of, view_of

router = new_router("runs")


@router.get("/runs/{run}/jobs/{job}/items")
@needs(Role.VIEWER, for_one_workflow=True)
async def list_items(
    caller: TheCaller,
    run: str,
    job: str,
    state: State | None = None,
    limit: Limit = PAGE,
    cursor: IdCursor = None,
) -> Page[ItemView]:
    """In their order. A job has none until its `for_each` has been worked out."""
    async with caller.database.transaction(snapshot=True) as db:
        row = await find_run(db, caller.workspace, run_id_of(run))
        view = await view_of(db, caller.services.versions, row, [job])
    if not view.jobs:
        raise not_found(f'job "{job}" in this run')
    rest = (view.jobs[0].items or [])[cursor:]
    found = [item for item in rest if state in (None, item.state)]
    return page_of(found, limit, lambda item: item.index + 1)
