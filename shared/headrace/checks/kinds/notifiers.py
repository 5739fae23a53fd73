"""Is a notifier's URL one that can be sent to, and do alerts name notifiers that exist?"""

from collections.abc import Iterator, Sequence

from headrace.checks.findings import Finding, KnownDefinitions
from headrace.definitions.fields import NAME
from headrace.definitions.kinds.notifier import Notifier
from headrace.definitions.problems import Path
from headrace.definitions.sections.alert import Alert
from headrace.notifications.urls import refusal, scheme_fault, webhook_fault
from headrace.templates.scanner import is_plain


def check_notifier(notifier: Notifier, subject: str) -> Iterator[Finding]:
    """No message shows the URL, which is a secret."""
    url = notifier.url
    if url.lstrip().startswith(("${", "#{", "#[[")):
        return
    if cause := scheme_fault(url) or refusal(url) or (is_plain(url) and webhook_fault(url)):
        yield Finding(("url",), f'the "url" of {subject} {cause}')


def check_alerts(alerts: Sequence[Alert], at: Path, known: KnownDefinitions) -> Iterator[Finding]:
    for index, alert in enumerate(alerts):
        for place, name in enumerate(alert.notify):
            path = (*at, index, "notify", place)
            yield from check_notifier_name(path, f"alert {index + 1}", name, known)


def check_notifier_name(
    path: Path, subject: str, name: str, known: KnownDefinitions
) -> Iterator[Finding]:
    if not is_plain(name) or name in known.catalog.notifiers:
        return
    if NAME.fullmatch(name):
        yield known.missing(path, f"{subject} uses", "Notifier", name)
    else:
        advice = 'Put an address in a document with "kind: Notifier"'
        yield Finding(path, f"{subject} needs the name of a notifier here", advice=advice)
