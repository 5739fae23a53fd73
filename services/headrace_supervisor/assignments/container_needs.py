"""What Containers and Functions name in their turn."""

from collections.abc import Awaitable, Callable

from headrace.broker.messages import Work
from headrace.definitions.kinds.container import Container
from headrace.definitions.kinds.registry import RESOURCES, to_body
from headrace.store.db.query import Db
from headrace.store.version_cache import VersionCache
from headrace.templates.scope import Scope
from headrace_supervisor.templates.named_definitions import rendered_address
from headrace_supervisor.templates.scopes import Templates


async def add_to_container(
    db: Db, versions: VersionCache, work: Work, scope_for: Callable[[Templates], Awaitable[Scope]]
) -> str | None:
    """Its cluster and functions, for its own attempt. Returns the name of its metastore."""
    container = Container.model_validate(work.resources[f"Container/{work.job['container']}"])
    for kind, name, _ in container.uses():
        found, hidden = await rendered_address(
            db, versions, int(work.scope.workspace_id), RESOURCES[kind], name, scope_for
        )
        work.resources[f"{kind}/{name}"] = to_body(found)
        work.hidden += hidden
    return container.hive


def files_of_resources(work: Work) -> list[str]:
    """A query only reaches its container, which alone has a cluster and reads files."""
    if not any(key.startswith("Cluster/") for key in work.resources):
        return []
    bodies = work.resources.values()
    jars = [body["file"] for body in bodies if body["kind"] == "Function"]
    return jars + [name for body in bodies for name in body.get("dependencies", ())]
