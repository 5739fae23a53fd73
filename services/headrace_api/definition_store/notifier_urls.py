"""A notifier's URL with its secrets in it, and whether Apprise can use that."""

from collections.abc import Sequence

from headrace.definitions.catalog import Catalog
from headrace.definitions.fields import Language
from headrace.definitions.kinds.notifier import Notifier
from headrace.definitions.parsing.documents import Document
from headrace.definitions.problems import Problem
from headrace.notifications.messages import NotifyError
from headrace.notifications.sender import Sender
from headrace.notifications.urls import WEB
from headrace.store.crypto.vault import Vault
from headrace.templates.pieces import TemplateError
from headrace_api.definition_store.store import DefinitionStore
from headrace_api.definition_store.urls import rendered_url
from headrace_api.definition_store.validation import refusal

TIME_TO_READ = 30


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
