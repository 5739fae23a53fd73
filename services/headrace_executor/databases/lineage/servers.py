"""What OpenLineage calls the server of a connection."""

import re

from headrace.definitions.kinds.connection import Connection
from headrace.sql_lineage.namespace import Namespace
from headrace_executor.databases.generic.address import address_of
from headrace_executor.databases.registry import engine_of
from headrace_executor.lineage.datasets import Server
from headrace_executor.runtime.connection_urls import parts_of

HIVE_PORT = 9083


def server_of(connection: Connection | None, namespace: Namespace) -> Server | None:
    dialect = namespace.dialect
    if connection is None or dialect.is_guessed:
        return None
    if dialect.name == "spark":
        hosts = parts_of(connection.url)["place"]
        return Server(f"hive://{with_port(hosts, HIVE_PORT)}", "") if hosts else None
    address, engine = address_of(connection), engine_of(dialect)
    if dialect.in_file:
        return Server(f"{dialect.name}://{address.database}", namespace.database)
    # Oracle's service follows its host, or is where another URL has its database.
    host, _, service = address.hosts.partition("/")
    database = (service or address.database) if dialect.schema_is == "user" else namespace.database
    scheme, port = engine.openlineage
    return Server(f"{scheme}://{with_port(host, port)}", database)


def with_port(hosts: str, port: int) -> str:
    host = hosts.partition(",")[0].rstrip("/").lower()
    return host if re.search(r":\d+$", host) else f"{host}:{port}"
