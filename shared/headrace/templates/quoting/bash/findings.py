"""What is known about a bash script's holes and variables once it has been parsed."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from enum import Enum, IntEnum, auto

from headrace.templates.quoting.holes import Edit

NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
NAME_IN_ARITHMETIC = re.compile(rf"(?<![\w#]){NAME.pattern}")  # not the digits of 16#ff
STEPPED = re.compile(
    rf"(?<=\+\+|--)\s*({NAME.pattern})|\b({NAME.pattern})\s*(?:\+\+|--|(?:[-+*/%&|^]|<<|>>)?=(?!=))"
)
INTEGERS_OF_BASH = ("HISTCMD", "OPTIND", "RANDOM", "SECONDS", "SRANDOM")


class Quoting(Enum):
    COMMENT = auto()
    BARE = auto()
    SINGLE = auto()
    DOUBLE = auto()
    ANSI = auto()
    """`$'…'`"""
    OPERAND = auto()
    """`"${x:-HERE}"`"""
    DOCUMENT = auto()
    ARITHMETIC = auto()
    UNSURE = auto()
    """Versions of bash differ, or there is no way to escape: only a plain word may stand here."""


class Role(IntEnum):
    """What bash does with a word once its quotes are gone. The strictest comes last."""

    DATA = auto()
    OPTION = auto()
    """It opens the first argument of `printf`, which takes `-vNAME`."""
    ARRAY = auto()
    """`declare` reads it again if it looks like `(…)`."""
    REREAD = auto()
    """It is expanded or parsed a second time."""
    COUNTED = auto()
    """It goes into a variable that arithmetic reads."""
    NUMBER = auto()
    NAME = auto()
    COMMAND = auto()
    DELIMITER = auto()


@dataclass(frozen=True, slots=True)
class Surroundings:
    nested: bool = False
    """Within `${…}`, arithmetic or a here-document, where `$'…'` cannot be relied on."""
    delimiters: str = ""
    """Those of the here-documents around it, joined."""
    backticks: bool = False


@dataclass(slots=True)
class Place:
    quoting: Quoting
    around: Surroundings
    before: str = ""
    after: str = ""
    role: Role = Role.DATA
    captor: str = ""
    """A backslash or `$` right before it, which would act on the value."""
    after_name: bool = False
    """It follows `$name`, which the value must not lengthen."""
    unquote: list[Edit] = field(default_factory=list)
    """Turns its quoted here-document into one that expands variables."""

    @property
    def comment(self) -> bool:
        return self.quoting is Quoting.COMMENT


@dataclass(slots=True)
class Word:
    parts: list[str] = field(default_factory=list)
    places: list[Place] = field(default_factory=list)
    """Its own holes, not those of the commands that it substitutes."""
    reads: set[str] = field(default_factory=set)
    """The variables that it expands."""
    assigns: str = ""
    """The variable, if it is written as `name=…`."""
    compound: bool = False
    """It is written as `name=(…)`."""

    @property
    def text(self) -> str:
        """Without its quotes, and with a `$` for each expansion."""
        return "".join(self.parts)

    def use_as(self, role: Role) -> None:
        for place in self.places:
            place.role = max(place.role, role)


@dataclass(frozen=True, slots=True)
class Stage:
    """A command of a pipeline. A loop or a group has no words, and begins where the script does."""

    words: list[str]
    start: int
    end: int


class Findings:
    """A name means one variable throughout the script, whatever its order and its functions."""

    def __init__(self) -> None:
        self.places: list[Place] = []
        self.assigned: defaultdict[str, list[Word]] = defaultdict(list)
        self.passed: defaultdict[str, list[Word]] = defaultdict(list)
        """What reaches a variable in passing: `NAME=value command`, `${NAME:=value}`."""
        self.needed: set[str] = set()
        """The variables that it expands with no default, and no test of whether they are set."""
        self.was_set: dict[str, bool] = {}
        """For each `${name…}`, whether the script had set that variable by the first of them."""
        self.dotted: set[str] = set()
        """The names in expansions such as `${a.b}`, at which bash fails."""
        self.stepped: set[str] = set()
        """Those that arithmetic assigns."""
        self.declared: list[tuple[str, Word]] = []
        self.subscripts: list[tuple[str, Word]] = []
        self.integers = set(INTEGERS_OF_BASH)
        self.counted: set[str] = set()
        self.pointers: set[str] = set()
        self.arrays: set[str] = set()
        self.maps: set[str] = set()
        self.pipelines: dict[int, list[Stage]] = {}
        """By where their second command starts. None is in backticks or a here-document."""
        self.reads_lines = False
        """It has a `read` that may take a line of its standard input."""

    def conclude(self) -> None:
        """Gives the roles that depend on the rest of the script."""
        for name, subscript in self.subscripts:
            self.arrays.add(name)
            if name in self.maps:
                subscript.use_as(Role.REREAD)
            else:
                self.count(subscript)
        for name in self.integers:
            for word in self.sources(name):
                self.count(word)
        for name, word in self.declared:
            if name in self.arrays:
                word.use_as(Role.ARRAY)
        self.follow(self.counted, Role.COUNTED)
        self.follow(self.pointers, Role.REREAD)

    def count(self, word: Word) -> None:
        """Notes that bash evaluates the word as arithmetic, and so each variable that it names."""
        word.use_as(Role.NUMBER)
        self.counted |= word.reads
        named = NAME_IN_ARITHMETIC.findall(word.text)
        self.counted.update(named)
        self.needed.update(named)
        self.stepped.update(map("".join, STEPPED.findall(word.text)))

    def expands(self, name: str) -> None:
        setters = (self.assigned, self.passed, self.stepped, self.arrays, self.maps)
        self.was_set.setdefault(name, any(name in each for each in setters))

    def sources(self, name: str) -> list[Word]:
        return [*self.assigned.get(name, ()), *self.passed.get(name, ())]

    def follow(self, names: set[str], role: Role) -> None:
        seen, waiting = set(names), list(names)
        while waiting:
            for word in self.sources(waiting.pop()):
                word.use_as(role)
                waiting += word.reads - seen
                seen |= word.reads
