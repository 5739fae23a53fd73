"""Reads a connection's URL: where its database is, who signs in, and which driver reaches it."""

import re
from dataclasses import dataclass, field
from typing import TYPE_CHECKING
from urllib.parse import unquote

from headrace.sqltext.dialect import Dialect
from headrace.sqltext.dialects import dialect_of, is_jdbc
from headrace_executor.databases.generic.errors import DatabaseFullError
from headrace_executor.errors import JobError
from headrace_executor.runtime.connection_urls import parts_of

if TYPE_CHECKING:  # a driver's process starts faster without the definitions
    from headrace.definitions.kinds.connection import Connection

CONNECT_TIMEOUT = 30.0
# JDBC's names for options, in lower case, and ours.
RENAMED = {
    "username": "user",
    "databasename": "database",
    "ssl-ca": "sslrootcert",
    "ssl_ca": "sslrootcert",
    "serversslcert": "sslrootcert",
    "ssl-cert": "sslcert",
    "ssl_cert": "sslcert",
    "ssl-key": "sslkey",
    "ssl_key": "sslkey",
    "ssl-mode": "sslmode",
    "ssl_mode": "sslmode",
    "allowpublickeyretrieval": "allow_public_key_retrieval",
    "logintimeout": "connect_timeout",
}
# A value in braces may hold a semicolon.
PROPERTY = re.compile(r";\s*([^=;]+?)\s*=(?:\{((?:[^}]|\}\}|(?!))*+)\}|([^;]*))")
ORACLE_THIN = re.compile(r"oracle:\w+:(?:([^/@]*)/\"?(.*?)\"?)?@(?://)?([^@]*)", re.I | re.DOTALL)
HOST = re.compile(r"\[?(.*?)\]?(?::([0-9]{1,5}))?")


@dataclass(frozen=True, slots=True)
class Address:
    connection: str
    dialect: Dialect
    hosts: str = ""
    """With their ports, as written."""
    database: str = ""
    """Or the path of its file."""
    user: str = ""
    password: str = field(default="", repr=False)
    options: dict[str, str] = field(default_factory=dict, repr=False)
    """For a native driver, by names in lower case."""
    jdbc_url: str = field(default="", repr=False)
    """As it was written, if it is a `jdbc:` URL."""
    driver: str | None = None
    """The uploaded jar, if that is to reach it."""

    @property
    def place(self) -> str:
        """For messages: it holds no credentials."""
        if self.dialect.in_file and not self.driver:
            return self.database or "in memory"
        return "/".join(filter(None, (self.hosts, self.database)))

    @property
    def timeout(self) -> float:
        given = self.options.get("connect_timeout", "")
        return (given.isdecimal() and int(given)) or CONNECT_TIMEOUT

    def host_and_port(self, usual_port: int) -> tuple[str, int]:
        match = HOST.fullmatch(self.hosts)
        if match is None or "," in self.hosts:
            raise JobError(f"{self.dialect.title} is reached at one host, not at a list of them")
        return match[1], int(match[2] or usual_port)

    def unreachable(self, why: str, *, is_full: bool = False) -> JobError:
        kind = DatabaseFullError if is_full else JobError
        return kind(f'cannot connect to "{self.connection}" ({self.place}): {why}')


def address_of(connection: "Connection") -> Address:
    url, name = connection.url.strip(), connection.name
    dialect = dialect_of(url)
    if dialect is None:
        raise JobError(f'the connection "{name}" needs a URL such as postgresql://HOST/DB')
    if dialect.is_guessed and not connection.driver:
        raise JobError(f'the connection "{name}" needs a `driver`: the uploaded jar for its URL')
    found = read_url(url[5:] if is_jdbc(url) else url, dialect, jdbc=is_jdbc(url))
    options = named(found) | named(connection.options)
    user, password = options.pop("user", ""), options.pop("password", "")
    hosts, database = options.pop("/hosts", ""), options.pop("database", "")
    hosts = hosts or options.get("host") or options.get("servername", "")
    if not (hosts or connection.driver or dialect.in_file):
        raise JobError(f'the connection "{name}" needs a URL such as postgresql://HOST/DB')
    if connection.driver and not hosts:
        database = ":".join(url.split(":")[:2])  # the rest may hold anything
    return Address(
        name,
        dialect,
        hosts,
        database,
        connection.user or user,
        connection.password or password,
        dict(connection.options) if connection.driver else options,
        url if is_jdbc(url) else "",
        connection.driver,
    )


def named(options: dict[str, str]) -> dict[str, str]:
    return {RENAMED.get(key.lower(), key.lower()): value for key, value in options.items()}


def read_url(url: str, dialect: Dialect, *, jdbc: bool) -> dict[str, str]:
    """Its options, among them `user`, `password`, `database` and `/hosts`."""
    if dialect.in_file:
        path, _, query = url.partition(":")[2].partition("?")
        path = re.sub("^/+", "/", unquote(path).removeprefix("file:").removeprefix("//"))
        return options_in(query) | {"database": "" if path.strip("/") in ("", ":memory:") else path}
    if thin := ORACLE_THIN.fullmatch(url):
        place, _, query = thin[3].partition("?")
        login = {"user": thin[1] or "", "password": thin[2] or ""}
        return login | options_in(query) | {"/hosts": place}
    properties = {}
    if (jdbc or dialect.url_properties) and (first := re.match(r"[^?;]*(?=;)", url)):
        pairs = PROPERTY.findall(url, first.end())
        url, properties = first[0], {key: b.replace("}}", "}") or bare for key, b, bare in pairs}
    parts = parts_of(url)
    hosts, _, database = parts["place"].partition("/") if parts["scheme"] else ("", "", "")
    given = {
        "user": unquote(parts["user"]),
        "password": unquote(parts["password"]),
        "database": unquote(database),
        "/hosts": hosts,
        "/secure": "true" if parts["scheme"].lower().endswith("https://") else "",
    }
    return properties | options_in(parts["query"]) | {k: v for k, v in given.items() if v}


def options_in(query: str) -> dict[str, str]:
    pairs = (pair.partition("=") for pair in query.split("&") if pair)
    return {unquote(key): unquote(value) for key, _, value in pairs}
