"""Finds the header's row, and checks that the data starts right under it."""

import re
from datetime import date
from itertools import pairwise

from headrace_executor.sheets.cells import BadCell, Cell, Merge, Row, SheetError
from headrace_executor.sheets.layout.amounts import Amounts
from headrace_executor.sheets.values import dates
from headrace_executor.sheets.values.texts import is_label, is_value, is_words, shown

MOST_ABOVE = 25
YEAR = re.compile(r"(?:19|20)\d\d")
LIKELY_YEARS = range(2001, 2050)
UNIT = re.compile(
    r"[(\[].{1,20}[)\]]|(?:in )?(?:[$€£¥%‰]|°[CF]?|[kmµ]?(?:g|m[²³23]?|l|s|Wh?)|cm|km/h|m/s|min|pcs"
    r"|USD|EUR|GBP|CHF|JPY|CNY|INR)"
)
RULE = re.compile(r":?[-=_+]{2,}:?")
NEVER_A_NAME = re.compile(
    r"[\w.+-]+@[\w-]+\.[\w.-]+|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.I
)
TITLE = re.compile(r"# |.*: \S")
ADVICE = "Set `header_row` to the number of the header's row, or to 0 if there is none"


def find_header(head: list[Row], merges: list[Merge], delimited: bool) -> Row:
    """`head` is the first rows that are not empty."""
    widest = max(len(row.filled()) for row in head)
    if widest == 1:
        return only_name(head)
    if widest == 2 and names_last_column(head):
        return head[0]
    rows = [row for row in head[:MOST_ABOVE] if not is_title(row, widest)]
    if not rows:
        raise SheetError(f"none of its first {MOST_ABOVE} rows looks like a header. {ADVICE}")
    header = rows[0]
    for at, row in enumerate(rows[1:], 1):
        above, below = rows[:at], head[head.index(row) + 1 :]
        if is_header(row, below) and takes_over(row, above, below, merges):
            header = row
            break
    at = head.index(header)
    if not is_header(header, head[at + 1 :]):
        raise SheetError(f"it looks like data, not like a header. {ADVICE}", header.number)
    if delimited and may_be_one_column(header, head):
        raise SheetError(
            "it could be a title, or the header of a single column. "
            "Set `header_row`; for a single column, also set a `delimiter` that it does not hold",
            head[0].number,
        )
    if at and may_be_header(head[at - 1], header, head[at + 1 :], merges, delimited):
        raise either(head[at - 1], header)
    return header


def only_name(head: list[Row]) -> Row:
    """With one column, only its values and the empty rows tell a title from the header."""
    words = next((at for at, row in enumerate(head) if not is_names(row)), len(head))
    if words == 0:
        raise SheetError(f"it looks like data, not like a header. {ADVICE}", head[0].number)
    for at, (row, following) in enumerate(pairwise(head[: min(words, 4)]), 1):
        if following.number > row.number + 1:
            if at == words - 1 and words < len(head):
                return following
            raise either(row, following)
    if words == 2 and len(head) > 3 and not any(map(is_names, head[2:])):
        raise either(head[0], head[1])
    return head[0]


def names_last_column(head: list[Row]) -> bool:
    """Whether it is a single column beside an index with no name, as pandas and R write it."""
    first, second = head[0], head[min(1, len(head) - 1)]
    over_last = len(second.filled()) == 2 and list(first.filled()) == [max(second.filled())]
    return over_last and second.number == first.number + 1 and heads_values(first, head[1:])


def is_title(row: Row, widest: int) -> bool:
    """Also such as `Exported: | 2027-01-04`, and comments."""
    texts = [shown(cell) for cell in row.filled().values()]
    is_detail = [text.endswith(":") for text in texts] == [True, False]
    return len(texts) == 1 or is_detail or (texts[0].startswith("# ") and len(texts) < widest)


def is_names(row: Row) -> bool:
    cells = [cell for cell in row.filled().values() if not isinstance(cell, BadCell)]
    return bool(cells) and all(map(is_name, cells))


def is_name(cell: Cell) -> bool:
    return is_words(cell) and not NEVER_A_NAME.fullmatch(shown(cell)[:200])


def is_header(row: Row, below: list[Row]) -> bool:
    """Words; or also years or days as in a pivot table, if something else stands under them."""
    if is_names(row):
        return True
    periods = {at: cell for at, cell in row.filled().items() if not is_name(cell)}
    under = [cell for each in below for at, cell in each.filled().items() if at in periods]
    if not under or len(set(periods.values())) < len(periods):
        return False
    if all(map(is_day, periods.values())):
        return not any(map(is_day, under))
    if not all(YEAR.fullmatch(shown(cell)) for cell in periods.values()):
        return False
    if heads_values(row, below):
        return True
    # Numbers near 2000 may be amounts: years are close together, and unlike what is under them.
    years = sorted(int(shown(cell)) for cell in periods.values())
    if len(years) == 1:
        sizes = [abs(each.value) for each in Amounts(under, None).each if each]
        alike = sum(years[0] / 3 < size < years[0] * 3 for size in sizes)
        return years[0] in LIKELY_YEARS and len(sizes) > 1 and 10 * alike < len(sizes)
    close = all(after - before <= 10 for before, after in pairwise(years))
    return close and 2 * sum(bool(YEAR.fullmatch(shown(cell))) for cell in under) < len(under)


def is_day(cell: Cell) -> bool:
    if not isinstance(cell, str):
        return isinstance(cell, date)
    found = dates.readings(cell).values()
    return dates.looks_like_date(cell) or any(isinstance(each, date) for each in found)


def takes_over(row: Row, above: list[Row], below: list[Row], merges: list[Merge]) -> bool:
    """Whether this row is the header, and all above it are group names or an export's details."""
    last = above[-1]
    apart = row.number > last.number + 1
    wider = all(len(each.filled()) < len(row.filled()) for each in above)
    grouped = any(merge.top == last.number and merge.right > merge.left for merge in merges)
    if wider and grouped and not apart and all(map(is_names, above)):
        return True
    names_values = heads_values(row, below) or not is_names(row)
    details = all(len(each.filled()) <= 2 or is_names(each) for each in above)
    groups = len(above) <= 2 and all(map(is_names, above))
    # What is above may also be a table of its own, or a header that leaves its end unnamed.
    table = len(above) > 2 and is_names(above[0]) and heads_values(above[0], above[1:])
    named = list(last.filled())
    spread = named[-1] - named[0] >= len(named)
    if wider and details and names_values and not table and (apart or (groups and spread)):
        return True
    if details and ((apart and names_values) or (wider and (apart or groups or names_values))):
        raise either(above[0], row)
    return False


def heads_values(row: Row, below: list[Row], only: int | None = None) -> bool:
    """Whether some column has nothing but numbers or dates under this row's word."""
    filled = [each.filled() for each in below[:5]]
    named = (
        column for column, cell in row.filled().items() if is_label(cell) and only in (None, column)
    )
    columns = ([each[column] for each in filled if column in each] for column in named)
    return any(any(map(is_value, cells)) and not any(map(is_label, cells)) for cells in columns)


def may_be_one_column(header: Row, head: list[Row]) -> bool:
    """As in `name` over `Smith, Ann` and `Lee, Bo`."""
    title = head[0]
    lone_word = len(title.cells) == 1 and shown(title.cells[0]).isidentifier()
    under = header.number == title.number + 1
    return lone_word and under and is_names(header) and not heads_values(header, head[2:])


def may_be_header(
    title: Row, header: Row, below: list[Row], merges: list[Merge], delimited: bool
) -> bool:
    """As in `name,,` over `Ann,Oslo,red`, where nothing shows that the second row is no data."""
    if len(title.filled()) > 1 or header.number > title.number + 1:
        return False
    [cell] = title.filled().values()
    plainly_title = (
        (delimited and len(title.cells) < len(header.cells))
        or any(merge.top == title.number and merge.right > merge.left for merge in merges)
        or (is_words(cell) and TITLE.match(shown(cell)[:200]))
    )
    return not plainly_title and is_names(header) and not heads_values(header, below)


def check_first_row(header: Row, below: list[Row]) -> None:
    """Refuse a row of units or of dashes, which would otherwise turn its columns into text."""
    if len(below) < 2:
        return
    row = below[0]
    labels = {at: cell for at, cell in row.filled().items() if is_label(cell)}
    # Any other words are suspect if they all stand over values, and the row has no key.
    keyless = min(header.filled()) not in row.filled() and all(
        heads_values(row, below[1:], at) for at in labels
    )
    units = is_names(row) and (keyless or all(UNIT.fullmatch(shown(c)) for c in labels.values()))
    rule = all(isinstance(cell, str) and RULE.fullmatch(cell) for cell in row.filled().values())
    if rule or (units and heads_values(row, below[1:])):
        what = "a line under" if rule else "the units of"
        raise SheetError(
            f"it looks like {what} the header in row {header.number}. "
            f"Set `first_row: {below[1].number}` to leave it out, or `first_row: {row.number}`",
            row.number,
        )


def check_one_table(around: list[Row], number: int) -> None:
    """`around` is the rows near the first word in a column of values, which is in row `number`."""
    at = next(at for at, row in enumerate(around) if row.number == number)
    row, above = around[at], [each for each in around[:at] if len(each.filled()) > 1]
    apart = bool(above) and number - above[-1].number > at - around.index(above[-1])
    if apart and len(row.filled()) > 1 and is_names(row) and heads_values(row, around[at + 1 :]):
        raise SheetError(
            "it looks like the header of a second table. Give each its own sheet or file, "
            "or set `footer_rows`: to the count of rows from here on, or to 0 to load them",
            number,
        )


def either(one: Row, other: Row) -> SheetError:
    return SheetError(f"the header could be row {one.number} or row {other.number}. {ADVICE}")
