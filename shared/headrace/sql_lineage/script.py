"""The way in. It imports sqlglot at its first call, and parsing holds the CPU: use a thread."""

from collections.abc import Collection, Mapping, Sequence

from headrace.sql_lineage.model import Dataset, Lineage, Unknown
from headrace.sql_lineage.namespace import Namespace
from headrace.sql_lineage.session import Known
from headrace.sqltext.statements import UnclosedError


def sql_lineage(
    sql: str,
    namespace: Namespace,
    *,
    columns: Mapping[Dataset, Sequence[str]] | None = None,
    views: Mapping[Dataset, str] | None = None,
    writing_functions: Collection[str] | None = None,
) -> Lineage:
    """What it cannot read is in `unknown`, and no error.

    `columns` has the columns of tables that exist, in order, and `views` the query or the CREATE
    statement of views. `writing_functions` has, in upper case, those that the database says may
    write. Without it, any may that is not built in.
    """
    from headrace.sql_lineage.statements import read_script

    try:
        return read_script(sql, namespace, Known(columns or {}, views or {}, writing_functions))
    except UnclosedError as error:
        return Lineage(unknown=(Unknown("a quote or comment that is never closed", error.line),))
