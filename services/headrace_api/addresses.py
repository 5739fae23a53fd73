"""Renders the URL of a connection or a notifier, with the workspace's parameters and secrets."""

from datetime import UTC, datetime

from headrace.definitions.catalog import Catalog
from headrace.definitions.fields import Language
from headrace.runs.states import PROBE
from headrace.store.catalog import DEFAULT_SETTINGS
from headrace.store.secrets import read_secrets
from headrace.store.vault import Vault
from headrace.templates.needs import needs
from headrace.templates.rendering import Renderer
from headrace.templates.scope import Layers, Scope
from headrace_api.shelf import Shelf


async def rendered_url(
    shelf: Shelf, vault: Vault, url: str, language: Language, catalog: Catalog
) -> str:
    """Raises TemplateError."""
    settings = catalog.workspace or DEFAULT_SETTINGS
    layers = Layers(workspace=settings.params)
    wanted = needs([(url, language)], layers, settings.variable_format)
    scope = Scope(
        workspace_id=str(shelf.workspace),
        workflow=PROBE,
        workflow_id="0",
        plan_time=datetime.now(UTC),
        timezone=settings.timezone,
        variable_format=settings.variable_format,
        params=layers,
        secrets=await read_secrets(shelf.db, vault, shelf.workspace, wanted.secrets),
    )
    return Renderer(scope).render(url, language).strip()
