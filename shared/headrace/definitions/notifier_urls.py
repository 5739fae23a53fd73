"""Would a notifier's URL act on the machine that sends, or read its files?"""

import re
from collections.abc import Iterable
from urllib.parse import unquote

LOCAL = frozenset(
    {"blink1", "dbus", "gio", "glib", "gnome", "kde", "macosx", "qt", "syslog", "windows"}
)
NEEDS_FILES = frozenset({"vapid"})
FILE_OPTIONS = frozenset({"keyfile", "subfile", "pgpkey", "pgppub", "pgpprv"})
# For other services, a template is the name of one that they hold.
TEMPLATE_IS_FILE = frozenset(
    {"discord", "guilded", "slack", "telegram", "tgram", "workflow", "workflows"}
)
# Apprise reads its options from these services' own webhooks too.
OWN_HOSTS = {
    "slack": re.compile(r"hooks\.slack(-gov)?\.com"),
    "discord": re.compile(r"discord(app)?\.com|(media\.)?guilded\.gg"),
    "workflow": re.compile(r".*\.(logic\.azure|powerplatform|appsplatform)\..*"),
}
WEB = ("http", "https")
START = re.compile(r"\s*([^:/\s]*):/*([^/?#:]*)")


def refusal(url: str) -> str | None:
    """What is wrong with it, in words that follow "the URL" and show none of its secrets."""
    if not (start := START.match(url.lower())):
        return None
    scheme, host = start.groups()
    if scheme in WEB:
        scheme = next((name for name, own in OWN_HOSTS.items() if own.fullmatch(host)), "")
    options = re.split("[&;]", url.partition("?")[2])
    names = (unquote(name[:1] + name[1:].replace("+", " ")) for name in options)
    return refusal_of(scheme, (name.partition("=")[0] for name in names)) if scheme else None


def refusal_of(scheme: str, options: Iterable[str]) -> str | None:
    if scheme in LOCAL:
        return (
            f"starts with {scheme}://, which acts on the machine that sends. "
            "Use mail, a chat service or a webhook"
        )
    if scheme in NEEDS_FILES:
        return f"starts with {scheme}://, which needs files on the machine that sends"
    for name in (option.strip().lower() for option in options):
        if name in FILE_OPTIONS or (name == "template" and scheme in TEMPLATE_IS_FILE):
            return (
                f'has the option "{name}", which reads a file on the machine that sends. Remove it'
            )
    return None
