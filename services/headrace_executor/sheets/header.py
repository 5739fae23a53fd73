"""Which row names the columns, and does the data start right under it?"""

import re
from itertools import pairwise

from headrace_executor.sheets.cells import Broken, Merge, Row, SheetError
from headrace_executor.sheets.texts import is_words, shown

MOST_ABOVE = 25
YEAR = re.compile(r"(?:19|20)\d\d")
UNIT = re.compile(
    r"[(\[].{1,20}[)\]]|(?:in )?(?:[$€£¥%‰]|°[CF]?|[kmµ]?(?:g|m[²³23]?|l|s|Wh?)|cm|km/h|m/s|min|pcs"
    r"|USD|EUR|GBP|CHF|JPY|CNY|INR)"
)
ADVICE = "Set `header_row` to the number of the header's row, or to 0 if there is none"


def find_header(head: list[Row], merges: list[Merge], delimited: bool) -> Row:
    """`head` is the first rows that are not empty."""
    widest = max(len(row.filled()) for row in head)
    if widest == 1:
        return only_name(head)
    rows = [row for row in head[:MOST_ABOVE] if not is_title(row, widest)]
    if not rows:
        raise SheetError(f"none of its first {MOST_ABOVE} rows looks like a header. {ADVICE}")
    header = rows[0]
    for at, row in enumerate(rows[1:], 1):
        above, below = rows[:at], head[head.index(row) + 1 :]
        if is_names(row) and takes_over(row, above, below, merges):
            header = row
            break
    if not is_names(header):
        raise SheetError(f"it looks like data, not like a header. {ADVICE}", header.number)
    if delimited and may_be_one_column(header, head):
        raise SheetError(
            "it could be a title, or the header of a single column. "
            "Set `header_row`; for a single column, also set a `delimiter` that it does not hold",
            head[0].number,
        )
    if may_name_last_column(header, head):
        raise either(head[0], header)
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


def is_title(row: Row, widest: int) -> bool:
    """Also such as `Exported: | 2027-01-04`, and comments."""
    texts = [shown(cell) for cell in row.filled().values()]
    is_detail = [text.endswith(":") for text in texts] == [True, False]
    return len(texts) == 1 or is_detail or (texts[0].startswith("# ") and len(texts) < widest)


def is_names(row: Row) -> bool:
    """Words, or words followed by rising years as in a pivot table."""
    cells = [cell for cell in row.filled().values() if not isinstance(cell, Broken)]
    others = [shown(cell) for cell in cells if not is_words(cell)]
    rising = all(map(YEAR.fullmatch, others)) and all(a < b for a, b in pairwise(others))
    return bool(cells) and (not others or (rising and 1 < len(others) < len(cells)))


def takes_over(row: Row, above: list[Row], below: list[Row], merges: list[Merge]) -> bool:
    """Is this row of words the header, and all above it group names or an export's details?"""
    last = above[-1]
    apart = row.number > last.number + 1
    wider = all(len(each.filled()) < len(row.filled()) for each in above)
    grouped = any(merge.top == last.number and merge.right > merge.left for merge in merges)
    if wider and grouped and not apart and all(map(is_names, above)):
        return True
    names_values = heads_values(row, below)
    details = all(len(each.filled()) <= 2 or is_names(each) for each in above)
    groups = len(above) <= 2 and all(map(is_names, above))
    if wider and details and names_values and (apart or groups):
        return True
    if details and ((apart and names_values) or (wider and (apart or groups or names_values))):
        raise either(above[0], row)
    return False


def heads_values(row: Row, below: list[Row]) -> bool:
    """Whether some column has nothing but numbers or dates under this row's word."""
    filled = [each.filled() for each in below[:5]]
    columns = ([each[column] for each in filled if column in each] for column in row.filled())
    return any(cells and not any(map(is_words, cells)) for cells in columns)


def may_be_one_column(header: Row, head: list[Row]) -> bool:
    """As in `name` over `Smith, Ann` and `Lee, Bo`."""
    title = head[0]
    lone_word = len(title.cells) == 1 and shown(title.cells[0]).isidentifier()
    return lone_word and header.number == title.number + 1 and not heads_values(header, head[2:])


def may_name_last_column(header: Row, head: list[Row]) -> bool:
    """As in an index with no name beside one column of words."""
    title, names = head[0], header.filled()
    over_last = len(names) == 2 and list(title.filled()) == [max(names)]
    return over_last and header.number == title.number + 1 and not heads_values(header, head[2:])


def check_first_row(header: Row, below: list[Row]) -> None:
    """Refuse a row of units, which would otherwise turn its columns into text."""
    if len(below) < 2:
        return
    row = below[0]
    units = all(isinstance(cell, str) and UNIT.fullmatch(cell) for cell in row.filled().values())
    if units and heads_values(row, below[1:]):
        raise SheetError(
            f"it looks like the units of the header in row {header.number}. "
            f"Set `first_row: {below[1].number}` to leave it out, or `first_row: {row.number}`",
            row.number,
        )


def either(one: Row, other: Row) -> SheetError:
    return SheetError(f"the header could be row {one.number} or row {other.number}. {ADVICE}")
