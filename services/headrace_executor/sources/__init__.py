"""A module for each kind of source, with `async def run(context, job) -> Result`.

Most only open their source, and hand it to `any_target.load_from`.
"""

SOURCES = {
    "database": "headrace_executor.sources.database",
    "tables": "headrace_executor.sources.tables",
    "file": "headrace_executor.sources.file",
    "http": "headrace_executor.sources.http",
    "job": "headrace_executor.sources.job",
}
