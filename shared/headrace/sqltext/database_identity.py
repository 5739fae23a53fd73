"""Tells whether two URLs reach one database, however they are written and whoever signs in."""

import posixpath
import re
from collections.abc import Mapping
from urllib.parse import unquote

from headrace.sqltext.dialect import Dialect
from headrace.sqltext.dialects import dialect_of

URL = re.compile(r"(?:[^/@]*//(?:[^/?;]*@)?|[^?]*@(?://)?)(?P<hosts>[^/?;]*)(?P<path>[^?;]*)")
LOGIN = re.compile(r"(?<=//)[^/?]*@")
OPTION = re.compile(r"[?;&]\s*(\w+)\s*=([^;&]*)")
HOST = re.compile(r"\[?(.*?)\]?(?::([0-9]{1,5}))?", re.DOTALL)
LOOPBACK = ("", "127.0.0.1", "::1")
USUAL_PORTS = {
    "postgres": ("5432",),
    "mysql": ("3306",),
    "sqlserver": ("1433",),
    "oracle": ("1521",),
    "clickhouse": ("8123", "8443"),
    "trino": ("8080", "443"),
}


def identity_of(url: str, options: Mapping[str, str]) -> list[object] | None:
    """None for a database in memory, which no other connection shares. It may hold a secret."""
    url = url.strip()
    dialect = dialect_of(url)
    if dialect and dialect.in_file:
        path = unquote(re.sub(r"(?i)^(?:jdbc:)?\w+:(?:file:)?(?://)?", "", url).partition("?")[0])
        is_in_memory = path.strip("/") in ("", ":memory:")
        return None if is_in_memory else [dialect.name, posixpath.normpath(re.sub("/+", "/", path))]
    if not dialect or dialect.is_guessed or not (found := URL.match(url)):
        return [LOGIN.sub("", url).rstrip("/"), dict(options)]
    given = {key.lower(): unquote(value) for key, value in OPTION.findall(url)}
    given |= {key.lower(): value for key, value in options.items()}
    hosts = found["hosts"] or given.get("host") or given.get("servername", "")
    port = given.get("port") or given.get("portnumber", "")
    servers = sorted(server_of(each, port, dialect) for each in hosts.split(","))
    named = (given.get(key) for key in ("dbname", "database", "databasename", "catalog"))
    database = next(filter(None, named), unquote(found["path"].strip("/").partition("/")[0]))
    if dialect.schema_is == "database":  # one connection reaches them all
        database = ""
    elif dialect.ignores_case or dialect.schema_is == "user":
        database = database.lower()
    return [dialect.name, servers, given.get("instancename", "").lower(), database]


def server_of(written: str, port: str, dialect: Dialect) -> list[str]:
    parts = HOST.fullmatch(unquote(written).strip())
    assert parts
    host, port = parts[1], parts[2] or port
    host = host if host.startswith("/") else host.lower().rstrip(".")
    is_usual = port in USUAL_PORTS.get(dialect.name, ())
    return ["localhost" if host in LOOPBACK else host, "" if is_usual else port]
