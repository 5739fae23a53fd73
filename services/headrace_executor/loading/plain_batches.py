"""Passes the plain columns of a whole batch with one pattern, without cutting it into cells."""

import re
from collections.abc import Mapping

import re2

ANY_CELL = r"[^\t\n]*"
POSSESSIVE = re.compile(r"(?<=[+*}])\+")
LOOKAROUND = re.compile(r"\(\?[=!<]")
LONG_REPEAT = re.compile(r",([0-9]{3,})}")
MOST_REPEATS = 200
"""RE2 writes a repeat out. A longer cell is left to the check of its column."""


class PlainBatches:
    def __init__(self, width: int, patterns: Mapping[int, str | None]) -> None:
        """`patterns` has, by column, what a cell needs to be to fit as it stands."""
        cells = {at: for_re2(each) for at, each in patterns.items() if each}
        self.columns = {at for at, cell in cells.items() if not LOOKAROUND.search(cell)}
        """Those that it checks."""
        row = (rf"(?:\\N|{cells[at]})" if at in self.columns else ANY_CELL for at in range(width))
        options = re2.Options()
        options.encoding, options.log_errors = re2.Options.Encoding.LATIN1, False
        try:
            self._pattern = re2.compile(("(?:" + r"\t".join(row) + r"\n)*").encode(), options)
        except re2.error:  # it is too large
            self.columns.clear()

    def passed_in(self, batch: bytes) -> set[int]:
        return self.columns if self.columns and self._pattern.fullmatch(batch) else set()


def for_re2(pattern: str) -> str:
    """It never backtracks, so it needs nothing possessive."""
    pattern = POSSESSIVE.sub("", pattern)
    return LONG_REPEAT.sub(lambda most: f",{min(int(most[1]), MOST_REPEATS)}}}", pattern)
