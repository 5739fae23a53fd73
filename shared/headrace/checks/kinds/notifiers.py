"""Checks a Notifier's URL, and that the notifiers of alerts exist."""

from collections.abc import Iterator, Sequence

from headrace.checks.findings import Finding, KnownDefinitions
from headrace.checks.uses import check_uses
from headrace.definitions.kinds.notifier import Notifier
from headrace.definitions.problems import Path
from headrace.definitions.sections.alert import Alert
from headrace.definitions.template_fields import is_plain
from headrace.notifications.urls import refusal, scheme_fault, webhook_fault


def check_notifier(notifier: Notifier, subject: str) -> Iterator[Finding]:
    """No message shows the URL, which is a secret."""
    url = notifier.url
    if url.lstrip().startswith(("${", "#{", "#[[")):
        return
    if cause := scheme_fault(url) or refusal(url) or (is_plain(url) and webhook_fault(url)):
        yield Finding(("url",), f'the "url" of {subject} {cause}')


def check_alerts(alerts: Sequence[Alert], at: Path, known: KnownDefinitions) -> Iterator[Finding]:
    for index, alert in enumerate(alerts):
        yield from check_uses((*at, index), f"alert {index + 1}", alert.uses(), known)
