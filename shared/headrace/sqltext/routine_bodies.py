"""Tells whether a `;` is within the body of a routine or trigger, where it ends no statement."""

from dataclasses import dataclass

CONSTRUCTS = frozenset({"IF", "CASE", "LOOP", "WHILE", "REPEAT", "FOR"})
BEFORE_A_STATEMENT = frozenset({"", ";", ":", "THEN", "ELSE", "DO", "LOOP", "REPEAT"})
END_OF_A_HEADER = frozenset({")", "ROW", "DETERMINISTIC", "SQL", "DATA", "DEFINER", "INVOKER"})
# BEGIN is no reserved word. Beside these it names a column or a variable.
BEFORE_A_NAME = frozenset({"SELECT", "SET", "BY", "WHERE", "AND", "OR", "DECLARE", "INTO", "OF"})
AFTER_A_NAME = frozenset({"FROM", "AS", "IS", "IN", "AND", "OR", "THEN", "ELSE", "WHEN", "ON"})


@dataclass(slots=True)
class Blocks:
    """Reads a statement's keywords and signs, with `?` for whatever is quoted."""

    begun: int = 0
    constructs: int = 0
    """Such as `IF … END IF`. They are counted only outside `BEGIN … END`."""
    cases: int = 0
    """Expressions, whose THEN and END belong to no statement."""
    parentheses: int = 0
    previous: str = ""

    def is_open(self) -> bool:
        return self.begun > 0 or self.constructs > 0

    def read(self, word: str, following: str) -> None:
        previous, self.previous = self.previous, word
        self.parentheses += (word == "(") - (word == ")")
        if word == ";":
            self.cases = 0
        elif self.parentheses or previous in (".", "@"):
            return
        elif word == "BEGIN":
            self.begun += not self.cases and opens_a_block(previous, following)
        elif word == "END":
            self._end(previous, following)
        elif word in CONSTRUCTS and previous != "END":
            self._construct(word, previous)

    def _end(self, previous: str, following: str) -> None:
        if self.cases:
            self.cases -= 1
        elif following in CONSTRUCTS and (previous == ";" or following == "REPEAT"):
            self.constructs -= not self.begun
        elif previous in (";", "BEGIN", "ATOMIC"):
            self.begun -= 1

    def _construct(self, word: str, previous: str) -> None:
        after_header = previous in END_OF_A_HEADER and word != "FOR"
        starts = previous in BEFORE_A_STATEMENT or previous == "BEGIN" or after_header
        if starts and not self.cases:
            self.constructs += not self.begun
        elif word == "CASE":
            self.cases += 1


def opens_a_block(previous: str, following: str) -> bool:
    def is_word(text: str) -> bool:
        return text[:1].isalnum() or text[:1] in ("_", "?")

    if previous in BEFORE_A_NAME or following in AFTER_A_NAME:
        return False
    return (is_word(previous) or previous in ("", ";", ":", ")")) and is_word(following)
