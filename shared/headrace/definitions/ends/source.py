"""The source of a `sync` job, of any kind."""

from headrace.definitions.ends.database_source import DatabaseSource
from headrace.definitions.ends.end import End
from headrace.definitions.ends.file_source import FileSource
from headrace.definitions.ends.http_source import HttpSource
from headrace.definitions.ends.job_source import JobSource
from headrace.definitions.ends.tables_source import TablesSource


class Source(
    End,
    HttpSource,
    JobSource,
    FileSource,
    TablesSource,
    DatabaseSource,
):
    """The rows that a `sync` job reads."""

    side = "source"
    verb = "reads"
