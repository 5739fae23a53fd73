"""Finds where a bash word ends, and how each hole in it is quoted."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from headrace.templates.quoting.bash.findings import (
    NAME,
    Findings,
    Place,
    Quoting,
    Role,
    Surroundings,
    Word,
)
from headrace.templates.quoting.holes import DEEPEST, HOLE, TooDeepError

WORD_ENDS = " \t\n;&|()<>"
ORDINARY = re.compile(r"""[^\x00\\$`'" \t\n;&|()<>\[\]{}]+|.""", re.DOTALL)
SINGLE = re.compile(r"'([^']*)'?")
ANSI = re.compile(r"\$'((?:[^'\\]|\\.?|(?!))*+)'?", re.DOTALL)
BACKTICKS = re.compile(r"`((?:[^`\\]|\\.?|(?!))*+)`?", re.DOTALL)
PARAMETER = re.compile(r"\$\{([#!]?)([A-Za-z_][A-Za-z0-9_]*|[0-9]+|[-@*#?$!])?")
OPERATOR = re.compile(r":?[-=+?]|[#%/^,@}]")
KEYS = re.compile(r"(\.[\w.-]++)\}")
HOLES = re.compile(r"\\?\x00|\\.", re.DOTALL)


class WordReader(ABC):
    def __init__(self, text: str, found: Findings, around: Surroundings, depth: int) -> None:
        self.text = text
        self.found = found
        self.around = around
        self.depth = depth
        self.at = 0

    @abstractmethod
    def substitution(self) -> None:
        """Reads commands, up to and including the `)` that closes them."""

    @abstractmethod
    def script_in_backticks(self, script: str) -> None: ...

    def peek(self) -> str:
        return self.text[self.at : self.at + 1]

    def take(self, text: str) -> bool:
        taken = self.text.startswith(text, self.at)
        self.at += len(text) * taken
        return taken

    def match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self.text, self.at):
            self.at = match.end()
        return match

    @contextmanager
    def deeper(self, *, nested: bool = False) -> Iterator[None]:
        if self.depth >= DEEPEST:
            raise TooDeepError
        outer = self.around
        self.depth += 1
        self.around = replace(outer, nested=True) if nested else outer
        yield
        self.depth -= 1
        self.around = outer

    def word(self, *, regex: bool = False) -> Word:
        word = Word()
        while char := self.peek():
            pattern = word.parts and word.parts[-1].endswith(("?", "*", "+", "@", "!"))
            if self.take("<(") or self.take(">("):
                self.substitution()
            elif char == "(" and (regex or pattern):
                self.at += 1
                self.until(")", word, Quoting.BARE, opener="(")
            elif char in WORD_ENDS and not (regex and char == "|"):
                break
            else:
                self.part(word, Quoting.BARE)
        return word

    def until(self, closer: str, word: Word, quoting: Quoting, opener: str = "") -> None:
        opened = 0
        with self.deeper():
            while (char := self.peek()) and (opened or char != closer):
                opened += (char == opener) - (char == closer)
                self.part(word, quoting)
        self.take(closer)

    def part(self, word: Word, quoting: Quoting) -> None:
        char = self.peek()
        quotes = quoting not in (Quoting.DOUBLE, Quoting.DOCUMENT)
        if char == HOLE:
            self.hole(word, quoting)
        elif char == "\\":
            self.backslash(word, quoting)
        elif char == "$":
            self.dollar(word, quoting)
        elif char == "`":
            self.backticks(word, quoting)
        elif quotes and char == "'":
            self.single(word, SINGLE, Quoting.SINGLE, quoting)
        elif quotes and self.take('"'):
            self.until('"', word, Quoting.DOUBLE)
        elif ordinary := self.match(ORDINARY):
            word.parts.append(ordinary[0])

    def hole(self, word: Word, quoting: Quoting, captor: str = "") -> Place:
        before = self.text[max(self.at - 2, 0) : self.at]
        if self.around.backticks and before.endswith("\\"):
            captor = "\\"
        place = Place(quoting, self.around, before, self.text[self.at + 1 : self.at + 3])
        place.captor = captor
        self.at += 1
        self.found.places.append(place)
        word.places.append(place)
        word.parts.append(HOLE)
        return place

    def backslash(self, word: Word, quoting: Quoting) -> None:
        self.at += 1
        if self.peek() == HOLE:
            self.hole(word, quoting, captor="\\")
        elif not self.take("\n"):
            word.parts.append(self.peek())
            self.at += len(self.peek())

    def single(self, word: Word, pattern: re.Pattern[str], own: Quoting, outer: Quoting) -> None:
        match = pattern.match(self.text, self.at)
        assert match
        quoting = own if outer is Quoting.BARE else Quoting.UNSURE
        self.at = match.start(1)
        for mark in HOLES.finditer(self.text, *match.span(1)):
            if mark[0].endswith(HOLE):
                word.parts.append(self.text[self.at : mark.end() - 1])
                self.at = mark.end() - 1
                escaped = quoting is not Quoting.SINGLE and mark[0] != HOLE
                self.hole(word, quoting, captor="\\" * escaped)
        word.parts.append(self.text[self.at : match.end(1)])
        self.at = match.end()

    def backticks(self, word: Word, quoting: Quoting) -> None:
        match = self.match(BACKTICKS)
        assert match
        escapes = r'\\([$`\\"])' if quoting is Quoting.DOUBLE else r"\\([$`\\])"
        word.parts.append("$")
        with self.deeper():
            self.script_in_backticks(re.sub(escapes, r"\1", match[1]))

    def dollar(self, word: Word, quoting: Quoting) -> None:
        quotes = quoting not in (Quoting.DOUBLE, Quoting.DOCUMENT)
        if quotes and self.text.startswith("$'", self.at):
            self.single(word, ANSI, Quoting.ANSI, quoting)
            return
        word.parts.append("$")
        if parameter := self.match(PARAMETER):
            with self.deeper(nested=True):
                self.expansion(word, quoting, parameter[1], parameter[2] or "")
        elif self.take("$(("):
            if not self.arithmetic():
                self.substitution()
        elif self.take("$("):
            self.substitution()
        elif self.take("$["):
            self.found.count(self.enclosed("]", "["))
        elif not self.take("$$"):
            self.at += 1
            self.variable(word, quoting)

    def variable(self, word: Word, quoting: Quoting) -> None:
        if name := self.match(NAME):
            word.reads.add(name[0])
            self.found.needed.add(name[0])
        if self.peek() == HOLE:
            self.hole(word, quoting, captor="" if name else "$").after_name = True

    def enclosed(self, closer: str, opener: str = "") -> Word:
        inner = Word()
        with self.deeper(nested=True):
            self.until(closer, inner, Quoting.ARITHMETIC, opener)
        return inner

    def arithmetic(self) -> bool:
        """Reads what follows `((`. False if that was two brackets, of which one is still open."""
        self.found.count(self.enclosed(")", "("))
        return self.take(")")

    def subscript(self, name: str) -> None:
        self.found.subscripts.append((name, self.enclosed("]", "[")))

    def expansion(self, word: Word, quoting: Quoting, mark: str, name: str) -> None:
        """Reads the rest of `${name…}`."""
        self.found.expands(name)
        if keys := KEYS.match(self.text, self.at):
            self.found.dotted.add(name + keys[1])
        if self.take("["):
            self.subscript(name)
        elif mark == "!":
            self.found.pointers.add(name)
        if not mark:
            word.reads.add(name)
        operator = OPERATOR.match(self.text, self.at)
        # A whole `${name}` would be a reference, had its author not escaped it.
        if mark or not operator or operator[0][-1] not in "-=+?}":
            self.found.needed.add(name)
        if not operator and self.take(":"):
            self.found.count(self.enclosed("}"))
            return
        operand = Word()
        self.until("}", operand, Quoting.BARE if quoting is Quoting.BARE else Quoting.OPERAND)
        if not operator:
            operand.use_as(Role.NAME)
        elif operator[0].endswith("="):
            self.found.passed[name].append(operand)
        # What is cut from a variable does not become part of the word.
        if not operator or operator[0] not in "#%":
            word.places += operand.places
            word.reads |= operand.reads
            word.parts.append(HOLE * len(operand.places))
