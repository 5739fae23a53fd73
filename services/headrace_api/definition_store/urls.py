"""Renders the URL of a connection or a notifier, with the workspace's parameters and secrets."""

from datetime import UTC, datetime

from headrace.definitions.catalog import Catalog
from headrace.definitions.fields import Language
from headrace.runs.states import HIDDEN_RUN
from headrace.store.crypto.secrets import read_secrets
from headrace.store.crypto.vault import Vault
from headrace.store.version_cache import DEFAULT_SETTINGS
from headrace.templates.analysis.scope_needs import needs
from headrace.templates.render.renderer import Renderer
from headrace.templates.scope import Layers, Scope
from headrace_api.definition_store.store import DefinitionStore


async def rendered_url(
    store: DefinitionStore, vault: Vault, url: str, language: Language, catalog: Catalog
) -> str:
    """Raises TemplateError."""
    settings = catalog.workspace or DEFAULT_SETTINGS
    layers = Layers(workspace=settings.params)
    wanted = needs([(url, language)], layers, settings.variable_format)
    scope = Scope(
        workspace_id=str(store.workspace),
        workflow=HIDDEN_RUN,
        workflow_id="0",
        plan_time=datetime.now(UTC),
        timezone=settings.timezone,
        variable_format=settings.variable_format,
        params=layers,
        secrets=await read_secrets(store.db, vault, store.workspace, wanted.secrets),
    )
    return Renderer(scope).render(url, language).strip()
