"""Names a table, file or API for a report: by its id, and by OpenLineage's conventions."""

from typing import NamedTuple

from headrace.broker.lineage import Dataset
from headrace.sql_lineage.model import Dataset as Name
from headrace.sql_lineage.table_ids import name_of
from headrace.sqltext.dialect import Dialect
from headrace.sqltext.dialects import UNKNOWN


class Server(NamedTuple):
    namespace: str
    """Such as `postgres://db.example.com:5432`."""
    database: str
    """What comes before the schema in the name of a table, if anything does."""


def dataset_of(
    name: Name,
    dialect: Dialect = UNKNOWN,
    server: Server | None = None,
    *,
    columns: dict[str, str] | None = None,
    is_view: bool = False,
) -> Dataset:
    return Dataset(
        kind=name.kind,
        connection=name.connection,
        name=name_of(name, dialect),
        is_view=is_view,
        columns=columns or {},
        address=address_of(name, server),
    )


def address_of(name: Name, server: Server | None) -> tuple[str, str] | None:
    if name.kind == "table":
        parts = (name.database or (server and server.database), name.schema, name.name)
        return server and (server.namespace, ".".join(filter(None, parts)))
    scheme, is_url, rest = name.name.partition("://")
    host, _, path = rest.partition("/")
    if not is_url:
        return None
    if scheme == "sftp":  # OpenLineage's remote file system
        return f"file://{host}", f"/{path}"
    return f"{scheme}://{host}", f"/{path}" if name.kind == "api" else path or "/"
