"""Finds the statements that write to a MySQL table without transactions, such as MyISAM's."""

import contextlib
import re

from headrace.sqltext.statements import Statement
from headrace_executor.databases.generic.errors import DatabaseError
from headrace_executor.databases.generic.session import Session

NAME = r"(?:`(?:[^`]|``)+`|[\w$]+)"
WRITTEN_TABLE = re.compile(
    r"(?:INSERT|REPLACE|UPDATE|DELETE)(?:\s+(?:LOW_PRIORITY|HIGH_PRIORITY|DELAYED|QUICK|IGNORE|INTO"
    rf"|FROM)\b)*\s*({NAME}(?:\.{NAME})?)",
    re.IGNORECASE,
)
WITHOUT_TRANSACTIONS = re.compile(
    r"\ACREATE TABLE .*^\) ENGINE=(?:MyISAM|MRG_MyISAM|Aria|MEMORY|CSV|ARCHIVE)\b", re.M | re.S
)


async def irreversible_among(session: Session, statements: list[Statement]) -> set[Statement]:
    matches = ((each, WRITTEN_TABLE.match(each.text)) for each in statements)
    tables = {statement: match[1] for statement, match in matches if match}
    found = set()
    for table in set(tables.values()):
        with contextlib.suppress(DatabaseError):  # the script itself may make it
            [(_, definition, *_)] = await session.rows_of(f"SHOW CREATE TABLE {table}")
            if WITHOUT_TRANSACTIONS.match(str(definition)):
                found.add(table)
    return {statement for statement, table in tables.items() if table in found}
