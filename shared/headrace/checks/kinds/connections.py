"""Checks a Connection's URL."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from headrace.checks.findings import Finding, KnownDefinitions
from headrace.checks.uses import SCHEME
from headrace.definitions.kinds.connection import Connection
from headrace.definitions.problems import listed, quoted
from headrace.definitions.url_schemes import WEB
from headrace.portability.credentials import without_references
from headrace.sqltext.dialects import dialect_of, is_jdbc

PARTS = re.compile(r"\s*(?P<scheme>[\w+.:-]*://)(?P<authority>[^/?#]*)(?P<path>[^?]*)")
OAUTH_KEYS = ("token_url", "client_id", "client_secret")
HOST = re.compile(r"(\[[^\]]*\]|[^:\[\]]*)(:[0-9]*)?")


def check_url(connection: Connection, subject: str, known: KnownDefinitions) -> Iterator[Finding]:
    """No message shows the URL: a password that is not where it should be stays unsealed."""
    shape = without_references(connection.url, known.catalog.variable_format)
    start = f'the "url" of {subject}'
    if not SCHEME.match(shape) and not connection.url.lstrip().startswith(("$", "#")):
        yield Finding(("url",), f"{start} must start with a scheme, such as postgresql://")
    elif connection.driver and SCHEME.match(shape) and not is_jdbc(shape):
        message = f'{subject} has a "driver", so its "url" must start with jdbc:'
        yield Finding(("driver",), message, advice="Without one, a native driver is used")
    elif _is_cut_short(shape):
        message = f"{start} has a port that is no number, or a password with /, ? or # in it"
        advice = 'Write those as %2F, %3F and %23, or move the password to the key "password"'
        yield Finding(("url",), message, advice=advice)
    elif "\0" in (decoded := unquote(shape)) or decoded.count("\ufffd") > shape.count("\ufffd"):
        message = f"{start} has a % escape that is not text"
        yield Finding(("url",), message, advice="Write a percent sign as %25")


def check_oauth(connection: Connection, subject: str) -> Iterator[Finding]:
    given = [key for key in (*OAUTH_KEYS, "token_params") if getattr(connection, key)]
    url = (connection.token_url or "").strip()
    if given and (missing := [quoted(key) for key in OAUTH_KEYS if key not in given]):
        message = f'{subject} has "{given[0]}", so it needs {listed(missing, "and")}'
        yield Finding((given[0],), message)
    elif url and not url.lower().startswith((*WEB, "$", "#")):
        yield Finding(("token_url",), f'the "token_url" of {subject} must start with https://')
    elif url and connection.token:
        message = f'{subject} has both "token" and "token_url"'
        yield Finding(("token",), message, advice="Keep one of them")


def _is_cut_short(url: str) -> bool:
    parts = PARTS.match(url.partition(";")[0] if is_jdbc(url) else url)
    if parts is None:
        return False
    hosts = parts["authority"].rpartition("@")[2].partition(";")[0]
    has_colon = ":" in parts["authority"]
    stray_at = (
        has_colon and "@" in parts["path"] and dialect_of(url) is not None and not is_jdbc(url)
    )
    return stray_at or not all(HOST.fullmatch(host) for host in hosts.split(","))
