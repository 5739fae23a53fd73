"""The target of a load, of any kind."""

from headrace.definitions.ends.end import End
from headrace.definitions.ends.file_target import FileTarget
from headrace.definitions.ends.table_target import TableTarget


class Target(
    End,
    FileTarget,
    TableTarget,
):
    """Where a job puts its rows."""

    side = "target"
    verb = "writes"
