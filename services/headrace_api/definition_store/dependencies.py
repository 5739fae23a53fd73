"""Lists what a definition runs, the files that it executes and the grants that it needs."""

from collections.abc import Iterator

from headrace.definitions.catalog import Catalog, mentions, possible_names
from headrace.definitions.kinds.connection import Connection
from headrace.definitions.kinds.container import Container
from headrace.definitions.kinds.file import composed
from headrace.definitions.kinds.registry import Definition
from headrace.definitions.kinds.workflow import Workflow
from headrace.definitions.template_fields import templates_of
from headrace_api.definition_store.store import Key


def run_by(definition: Definition) -> Iterator[Key]:
    """Not a workflow that it waits for. A pinned script has a key that no definition has."""
    for job in definition.jobs if isinstance(definition, Workflow) else ():
        if job.child_workflow:
            yield "Workflow", job.child_workflow
        if job.stored_script:
            yield "Script", job.stored_script


def code_files(definition: Definition) -> Iterator[str]:
    """The files that it may execute. A sheet that is loaded, or a file waited for, is data."""
    if isinstance(definition, Connection) and definition.driver:
        yield from {definition.driver, composed(definition.driver)}
    for path, written, language in templates_of(definition):
        if language.is_file and not (path[0] in ("jobs", "events") and path[-1] == "file"):
            yield from {written, composed(written)}


def known_uses(definition: Workflow | Container, catalog: Catalog) -> Iterator[tuple[str, str]]:
    wanted = mentions(definition, stated=False)
    scripts = (catalog.scripts[use] for use in wanted.scripts if use in catalog.scripts)
    yield from (("pool", name) for name in sorted(known_pools(definition)))
    yield from (("connection", name) for name in sorted(wanted.connections))
    yield from (("secret", name) for name in sorted(wanted.secrets | mentions(*scripts).secrets))
    yield from ((kind.lower(), name) for kind, name in sorted(wanted.resources))


def known_pools(definition: Workflow | Container) -> set[str]:
    if isinstance(definition, Container):
        return {definition.pool}
    written = {job.pool for job in definition.jobs if job.has_runner}
    written |= {trigger.pool for trigger in definition.events if trigger.pool}
    return {name for pool in written for name in possible_names(pool, definition.params)}
