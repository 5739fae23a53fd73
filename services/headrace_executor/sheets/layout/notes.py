"""Scores a row at the end of a table as a note. Its wording and its place must agree."""

import re
from collections.abc import Sequence
from itertools import pairwise

from headrace_executor.sheets.cells import Cell, Row
from headrace_executor.sheets.values.texts import is_label, is_value, shown

LONGEST = 500
PROOF = 3
"""Points: up to three for its wording, and one for each way in which it stands out."""
ONLY_NOTES = re.compile(
    r"(?:(?:data )?sources?|quellen?|fuente|fonte|bron|källa|kilde|lähde|źródło|zdroj|источник"
    r"|出典|出所|(?:资料|数据)?来源|출처) ?[:：]|©|```$|\(\d+ rows?(?: affected)?\)$"
    r"|page \d+ of \d+$|[-* ]*end of (?:report|file|data)\W*$",
    re.IGNORECASE,
)
MOSTLY_NOTES = re.compile(
    r"[*†‡¹²³]+\S* \S|# \D|※|(?:notes?|remarks?|hinweis|anmerkung|nota|注) ?[:：]|page \d+$"
    r"|(?:report )?(?:generated|exported|printed)(?::| (?:on|at|by|from)\b)",
    re.IGNORECASE,
)
STAMP = re.compile(
    r"(?:last )?(?:generated|exported|printed|prepared|created|updated|checked|approved)"
    r"(?::| (?:on|at|by|from)\b:?)",
    re.IGNORECASE,
)
CAPTION = re.compile(r"[^\W\d]+ ?[:：](?: |$)")


def note_points(row: Row, above: Sequence[Row], delimited: bool, under_footer: bool) -> int:
    """0 for a row of data. Short of `PROOF`, it could be either."""
    cells, others = row.filled(), [each.filled() for each in above]
    width = max(map(len, others))
    column, first = next(iter(cells.items()))
    table = [each for each in above if len(each.filled()) > min(len(cells), width - 1)]
    # The rows between the table's last full one and this one may be notes too.
    body = [each for each in above if each.number <= table[-1].number]
    beside = [each.cells[column] for each in body if column in each.filled()]
    gaps = sum(after.number > before.number + 1 for before, after in pairwise(body))
    apart = row.number - body[-1].number > len(above) - len(body) + 1 and gaps <= len(body) // 4
    among_values = is_label(first) and bool(beside) and all(map(is_value, beside))
    wording = wording_points(cells, beside, among_values)
    if len(cells) >= min(width, 3):
        return int(apart and (among_values or wording > 1))
    short = delimited and len(row.cells) < min(len(each.cells) for each in table)
    if len(table) < len(body) and not (apart or short or under_footer):
        return int(wording > 1)  # rows with so few cells are usual here
    if wording:
        return wording + apart + short + among_values + under_footer
    return int(apart and among_values if len(cells) > 1 else apart or among_values)


def wording_points(cells: dict[int, Cell], beside: list[Cell], among_values: bool) -> int:
    first = next(iter(cells.values()))
    if not is_label(first):
        return 0
    text, usual = shown(first).strip()[:LONGEST], [shown(cell)[:LONGEST] for cell in beside]

    def only_here(form: re.Pattern[str]) -> bool:
        return bool(form.match(text)) and not any(map(form.match, usual))

    if len(cells) > 1:  # such as `Prepared by | Ann`, but not `Created by import | Ann`
        named = any(form.fullmatch(text) for form in (STAMP, ONLY_NOTES, MOSTLY_NOTES))
        return 2 if named and first not in beside else int(text[-1] == ":" and only_here(CAPTION))
    if only_here(ONLY_NOTES) and not any(map(CAPTION.match, usual)):
        return 3
    if only_here(MOSTLY_NOTES) or only_here(ONLY_NOTES):
        return 2
    words, longest = len(text.split()), max((len(each.split()) for each in usual), default=0)
    sentence = words >= (3 if among_values else max(4, longest + 2)) or (
        len(text) > 2 * max(map(len, usual), default=0) and text[-1] in ".。" and len(text) > 10
    )
    return int(sentence or only_here(STAMP) or only_here(CAPTION))
