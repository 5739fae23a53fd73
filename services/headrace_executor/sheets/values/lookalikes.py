"""Notices columns that only look like numbers or dates, as lists, addresses and versions can.

Such a text counts as a value once another in its column can be nothing else. Until then `create`
keeps the column as text, which loses nothing.
"""

import re
from collections.abc import Collection
from datetime import date, time, timedelta

from headrace.definitions.problems import quoted
from headrace_executor.sheets.cells import Moment

ITEM = "(?:0|[1-9][0-9]*)"
PAIR = re.compile(f"{ITEM},{ITEM}")
GROUPS = re.compile(r"[1-9][0-9]{2}([,. ])(?!000)[0-9]{3}(?:\1(?!000)[0-9]{3})*")
BYTE = "(?:25[0-5]|2[0-4][0-9]|1[0-9]{2}|[1-9][0-9]?)"
ADDRESS = re.compile(rf"{BYTE}(?:\.{BYTE}){{3}}")
VERSION = re.compile(r"[0-9]{4}\.[1-9]\.[1-9]")
PLAUSIBLE_DAY = re.compile(r"(?:[0-9]{4}\D)?[0-3]?[0-9]\D ?(?:[0-3]?[0-9](?![0-9])|[A-Za-z])")
BRACKETED = re.compile(r"\([0-9]+\)")
SHORT, PADDED = (re.compile(rf"(?<![^\0])([0-9]{{1,2}})\.{end}\0") for end in ("[19]", "10"))
NO_SECTION = re.compile(r"-|\.0[0-9]|\.[0-9]{3}")
DATE, DURATION, SIGN, FRACTION = "date", "duration", "sign", "fraction"
SET_MARK = 'If it is a number, set `decimal_mark: "{}"`'


class Lookalikes:
    def __init__(self, given_mark: str | None, delimiter: str | None) -> None:
        self.proven: set[str] = set()
        """Decimal marks, DATE, DURATION, SIGN and FRACTION."""
        self._suspects: dict[str, str] = {}
        self._short: set[str] = set()
        self._padded: set[str] = set()
        self._mark_is_given = given_mark is not None
        # Semicolons separate fields where, and because, the comma is the decimal mark.
        self._comma_is_mark = delimiter == ";"

    def unproven(self) -> str | None:
        return next((why for way, why in self._suspects.items() if way not in self.proven), None)

    @property
    def is_sure_of_dates(self) -> bool:
        return DATE in self.proven

    @property
    def is_sure_of_signs(self) -> bool:
        return SIGN in self.proven

    @property
    def is_sure_of_points(self) -> bool:
        return "." in self.proven and (self._mark_is_given or FRACTION in self.proven)

    def take_in(self, other: "Lookalikes") -> None:
        self.proven |= other.proven
        self._suspects = other._suspects | self._suspects
        self._add_sections(other._short, other._padded)

    def add_types(self, types: Collection[type]) -> None:
        if any(issubclass(each, date) for each in types):
            self.proven.add(DATE)
        if time in types or timedelta in types:
            self.proven.add(DURATION)
        if int in types or float in types:
            self.proven.add(SIGN)

    def add_texts(self, together: str) -> None:
        """Each is followed by NUL. As numbers, the versions 1.1 and 1.10 would be one."""
        if SIGN not in self.proven:
            texts = together.removesuffix("\0").split("\0")
            if self._mark_is_given or not all(map(BRACKETED.fullmatch, texts)):
                self.proven.add(SIGN)
            else:
                self._suspect(SIGN, texts[0], f"a reference. {SET_MARK.format('.')}")
        if self._mark_is_given or FRACTION in self.proven or "." not in together:
            return
        if NO_SECTION.search(together):
            self.proven.add(FRACTION)
            return
        self._add_sections(SHORT.findall(together), PADDED.findall(together))

    def _add_sections(self, short: Collection[str], padded: Collection[str]) -> None:
        self._short.update(short)
        self._padded.update(padded)
        if both := self._short & self._padded:
            self._suspect(FRACTION, f"{min(both)}.10", f"a version. {SET_MARK.format('.')}")

    def add_number(self, text: str, marks: Collection[str]) -> None:
        """`marks` are those with which it is a number."""
        if self.proven.issuperset(marks) or (text := text.strip()).isdecimal():
            return
        mark, *others = marks
        if ADDRESS.fullmatch(text):
            self._suspect(",", text, "an IP address")
        elif self._mark_is_given:
            self.proven.update(marks)
        elif PAIR.fullmatch(text) and not self._comma_is_mark:
            if not others:
                self._suspect(mark, text, f"a list. {SET_MARK.format(mark)}")
        elif GROUPS.fullmatch(text):
            if len(text) > len("123,456") or " " in text:
                self._suspect(mark, text, f"a list or a code. {SET_MARK.format(mark)}")
        else:
            self.proven.update(marks)

    def add_moment(self, text: str, moment: Moment, format_is_given: bool) -> None:
        if isinstance(moment, date):
            if not format_is_given and VERSION.fullmatch(text):
                self._suspect(DATE, text, "a version. If it is a date, set `date_format: yyyy.M.d`")
            else:
                self.proven.add(DATE)
        elif text.count(":") > 1:
            self.proven.add(DURATION)
        elif isinstance(moment, timedelta):
            self._suspect(DURATION, text, "hours, minutes or a score")

    def add_false_date(self, text: str) -> None:
        """31/02/2027 is a mistake to point out, and 4711-56-78 is none."""
        if PLAUSIBLE_DAY.match(text):
            self.proven.add(DATE)
        else:
            self._suspect(DATE, text, "a code")

    def _suspect(self, way: str, text: str, what: str) -> None:
        if way not in self._suspects:
            self._suspects[way] = f"{quoted(text)} may be {what}"
