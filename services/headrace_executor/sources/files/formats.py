"""Chooses a file's reader, by the source's `format` or else by the file's name."""

from headrace_executor.errors import JobError

READERS = {
    "parquet": "headrace_executor.sources.files.parquet",
    "json": "headrace_executor.sources.files.json.reader",
    "sheets": "headrace_executor.sources.files.sheets",
}
"""Each has `open_reader(context, job)`, an asynchronous context manager of a `FileReader`."""
ENDINGS = {
    **dict.fromkeys(("parquet", "parq", "pq"), "parquet"),
    **dict.fromkeys(("jsonl", "ndjson", "json"), "json"),
    **dict.fromkeys(("csv", "tsv", "txt", "xlsx", "xlsm", "xls"), "sheets"),
}
"""The reader for each ending of a name, and for each `format`."""
COMPRESSIONS = ("gz", "gzip", "zst", "zstd", "snappy")


def reader_for(path: str, stated: str | None) -> str:
    """The name of its module."""
    _, *endings = path.rpartition("/")[2].lower().split(".")
    if endings and endings[-1] in COMPRESSIONS:
        endings.pop()
    if (reader := ENDINGS.get(stated or "".join(endings[-1:]))) is None:
        raise JobError(
            f"the name of {path} does not say what format it has. Add `format` to the source, or "
            "leave the file out with a pattern such as *.parquet"
        )
    return READERS[reader]
