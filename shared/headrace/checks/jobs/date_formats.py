"""Checks that a date pattern can be used to read the cells of a sheet."""

from headrace.templates.dates.patterns import Field, parse_pattern
from headrace.templates.errors import ExpressionError

READ_LETTERS = "yYMdEaHhmsSXZ"
EXAMPLE = "Write a Java pattern such as dd/MM/yyyy or yyyy-MM-dd HH:mm, in which MM is the month"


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
