"""Renders the URL of a connection or a notifier, and checks that a notifier's is usable."""

from collections.abc import Sequence
from datetime import UTC, datetime

from headrace.definitions.catalog import Catalog
from headrace.definitions.fields import Language
from headrace.definitions.kinds.notifier import Notifier
from headrace.definitions.parsing.documents import Document
from headrace.definitions.problems import Problem
from headrace.notifications.messages import NotifyError
from headrace.notifications.sender import Sender
from headrace.notifications.urls import WEB
from headrace.runs.states import HIDDEN_RUN
from headrace.store.crypto.secrets import read_secrets
from headrace.store.crypto.vault import Vault
from headrace.store.version_cache import DEFAULT_SETTINGS
from headrace.templates.analysis.scope_needs import needs
from headrace.templates.pieces import TemplateError
from headrace.templates.render.renderer import Renderer
from headrace.templates.scope import Layers, Scope
from headrace_api.definition_store.store import DefinitionStore
from headrace_api.definition_store.validation import refusal

TIME_TO_READ = 30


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


async def require_usable_notifier_urls(
    store: DefinitionStore, vault: Vault, documents: Sequence[Document], catalog: Catalog
) -> None:
    """Each service has a form of its own, which only Apprise knows. Nothing is sent."""
    problems = []
    async with Sender() as sender:
        for document in documents:
            if not isinstance(notifier := document.definition, Notifier):
                continue
            if notifier.url.strip().lower().partition("://")[0] in WEB:
                continue
            try:
                url = await rendered_url(store, vault, notifier.url, Language.SECRET_URL, catalog)
                await sender.send(url, None, TIME_TO_READ)
            except TemplateError:
                continue  # it reads what only a run has
            except NotifyError as error:
                message = f'notifier "{notifier.name}" cannot work: {error}'
                line = document.line_of(("url",))
                problems.append(Problem(document.file, line, message, path=("url",)))
    if problems:
        raise refusal(problems)
