"""A database that has no package of its own."""

from typing import TYPE_CHECKING

from headrace.sqltext.dialects import UNKNOWN
from headrace_executor.databases.engine import Engine

if TYPE_CHECKING:
    from headrace_executor.databases.generic.reader import Reader


class Unknown(Engine):
    dialect = UNKNOWN

    def reader(self) -> "type[Reader]":
        from headrace_executor.databases.unknown.reader import UnknownReader

        return UnknownReader
