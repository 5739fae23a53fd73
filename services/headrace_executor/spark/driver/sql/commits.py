"""Reports what a script has added so far, since a retry must never add that again."""

import contextlib
from collections.abc import Callable, Iterator


class CommitProgress:
    def __init__(self, adding: dict[int, bool], tell: Callable[[str], None]) -> None:
        """`adding` is from `sql_analysis.spark_effects`. `tell` takes an attempt's `committed`."""
        self._adding, self._tell, self._has_added = adding, tell, False
        if adding:
            tell("no")

    @contextlib.contextmanager
    def running(self, number: int, is_refusal: Callable[[Exception], bool]) -> Iterator[None]:
        """A refusal is Spark's own word that the statement has failed."""
        if number not in self._adding or self._has_added:
            yield
            return
        self._tell("maybe")
        try:
            yield
        except Exception as error:
            if self._adding[number] and is_refusal(error):
                self._tell("no")
            raise
        self._has_added = True
        self._tell("partly")
