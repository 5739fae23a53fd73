"""Renders a definition that a job names, with only the workspace's parameters and secrets."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

from headrace.definitions.kinds.cluster import LOCAL
from headrace.definitions.kinds.connection import Connection
from headrace.definitions.kinds.notifier import Notifier
from headrace.definitions.kinds.registry import Resource
from headrace.definitions.template_fields import templates_of
from headrace.store.db.query import Db
from headrace.store.version_cache import VersionCache
from headrace.templates.pieces import TemplateError
from headrace.templates.render.renderer import Renderer
from headrace.templates.scope import Scope
from headrace_supervisor.templates.scopes import Templates

A = TypeVar("A", bound=Connection | Notifier | Resource)


async def render_named(
    db: Db,
    versions: VersionCache,
    workspace: int,
    kind: type[A],
    name: str,
    scope_for: Callable[[Templates], Awaitable[Scope]],
) -> tuple[A, set[str]]:
    """Return its newest version, rendered, and the secret values in it, which must be masked."""
    noun = kind.__name__.lower()
    definition = (await versions.newest(db, workspace, kind, [name])).get(name)
    if definition is None and isinstance(LOCAL, kind) and name == LOCAL.name:
        return LOCAL, set()
    if definition is None:
        raise TemplateError(f'there is no {noun} "{name}"')
    templates = ((text, language) for _, text, language in templates_of(definition))
    renderer = Renderer(await scope_for(templates))
    try:
        return renderer.fields(definition), renderer.hidden
    except TemplateError as error:
        raise TemplateError(f'{noun} "{name}": {error}') from None
