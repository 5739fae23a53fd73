"""Can an `excel` job's file be read as its keys say?"""

from collections.abc import Iterator

from headrace.checks.findings import Finding
from headrace.definitions.jobs.excel import ExcelJob
from headrace.definitions.problems import Path, quoted
from headrace.templates.dates.patterns import Field, parse_pattern
from headrace.templates.errors import ExpressionError

READ_LETTERS = "yYMdEaHhmsSXZ"
EXAMPLE = "Write a Java pattern such as dd/MM/yyyy or yyyy-MM-dd HH:mm, in which MM is the month"


def check_sheet(at: Path, subject: str, job: ExcelJob) -> Iterator[Finding]:
    if job.first_row and job.first_row <= (job.header_row or 0):
        message = f'{subject} has a "first_row" that is not below its "header_row"'
        yield Finding((*at, "first_row"), message)
    if job.date_format is not None and (fault := format_fault(job.date_format)):
        message = f'{subject} has the "date_format" {quoted(job.date_format)}, {fault}'
        yield Finding((*at, "date_format"), message, advice=EXAMPLE)


def format_fault(date_format: str) -> str | None:
    try:
        parts = parse_pattern(date_format)
    except ExpressionError as mistake:
        return f"but {mistake.problem}"
    letters = "".join(part.letter for part in parts if isinstance(part, Field))
    if unread := next((letter for letter in letters if letter not in READ_LETTERS), None):
        return f"whose {unread} cannot be read from a cell"
    fields = letters.translate(str.maketrans("YhZ", "yHX"))
    if len(set(fields)) < len(fields):
        return "which has a field twice"
    if ("h" in letters) != ("a" in letters):
        return "which needs H for the hours 0 to 23, or h with a for AM and PM"
    is_date, is_time = {"y", "M"} <= set(fields), {"H", "m"} <= set(fields)
    if not is_date and (not is_time or set(fields) & set("yMdX")):
        return "which needs a year and a month, or else only a time"
    if "H" not in fields and set(fields) & set("msSX"):
        return "which has a part of a time but no hour"
    return None
