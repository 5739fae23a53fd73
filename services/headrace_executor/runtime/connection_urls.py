"""Turns a Connection into one URL, with its user, password and options."""

import re
from typing import TYPE_CHECKING
from urllib.parse import quote, unquote, urlencode

if TYPE_CHECKING:  # a driver's process starts faster without the definitions
    from headrace.definitions.kinds.connection import Connection


# Not urlsplit: it drops characters, and refuses the lists of hosts that databases allow.
PARTS = re.compile(
    r"(?P<scheme>[^/?#]*//)?(?:(?P<user>[^/?#:]*)(?::(?P<password>[^/?#]*))?@)?"
    r"(?P<place>[^?#]*)(?:\?(?P<query>[^#]*))?(?P<fragment>.*)",
    re.DOTALL,
)


def parts_of(url: str) -> dict[str, str]:
    match = PARTS.fullmatch(url.strip())
    assert match is not None  # every part is optional
    return match.groupdict(default="")


def login(connection: "Connection") -> tuple[str, str]:
    """The user and password. Their own keys win over the URL."""
    parts = parts_of(connection.url)
    return (
        connection.user or unquote(parts["user"]),
        connection.password or unquote(parts["password"]),
    )


def full_url(connection: "Connection", *, with_login: bool = True) -> str:
    parts = parts_of(connection.url)
    if not parts["scheme"]:
        return connection.url
    user, password = login(connection) if with_login else ("", "")
    signed = quote(user, safe="") + (f":{quote(password, safe='')}" if password else "")
    pairs = [
        pair
        for pair in parts["query"].split("&")
        if pair and unquote(pair.partition("=")[0]) not in connection.options
    ]
    if connection.options:
        pairs.append(urlencode(connection.options, quote_via=quote))
    return "".join(
        (
            parts["scheme"],
            f"{signed}@" if signed else "",
            parts["place"],
            f"?{'&'.join(pairs)}" if pairs else "",
            parts["fragment"],
        )
    )
