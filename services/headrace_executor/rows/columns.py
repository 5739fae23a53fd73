"""The types of a load's columns, described the same way for every database."""

from dataclasses import dataclass
from enum import Enum

from headrace.sqltext.dialect import Dialect
from headrace.sqltext.dialects import BY_NAME, UNKNOWN


class Kind(Enum):
    """Each value is what a message calls it. `lines` says how each is written."""

    BOOLEAN = "true or false"
    INTEGER = "a whole number"
    DECIMAL = "a decimal number"
    FLOAT = "a number"
    TEXT = "text"
    BYTES = "bytes"
    BITS = "a string of bits"
    DATE = "a date such as 2027-01-31"
    TIME = "a time such as 23:59:00"
    TIMESTAMP = "a date and time such as 2027-01-31 23:59:00"
    INSTANT = "a date and time such as 2027-01-31 23:59:00+01:00"
    INTERVAL = "an interval"
    UUID = "a UUID"
    JSON = "JSON"
    ARRAY = "an array such as [1, 2]"
    OTHER = "a value that only its database reads"


NUMBERS = (Kind.INTEGER, Kind.DECIMAL, Kind.FLOAT)
DATED = (Kind.DATE, Kind.TIMESTAMP, Kind.INSTANT)
TEMPORAL = (*DATED, Kind.TIME, Kind.INTERVAL)


@dataclass(frozen=True, slots=True)
class Type:
    """A limit that is None is no limit. `Type(Kind.TEXT)` is a whole type."""

    kind: Kind
    size: int | None = None
    """The bits of an integer or a float, the digits of a decimal, or else the greatest length."""
    scale: int | None = None
    """The digits after the point, of a number or of the seconds."""
    unsigned: bool = False
    padded: bool = False
    """A shorter value is filled up to `size`."""
    finite: bool = False
    """It has no infinity and no NaN."""
    choices: tuple[str, ...] = ()
    """What it may be or, in MySQL's SET, what it may list."""
    unique_keys: bool = False
    """Of JSON: it keeps only the last of an object's repeated keys."""
    collation: str = ""
    element: "Type | None" = None
    declared: str = ""
    """As its database writes it."""
    dialect: str = ""
    """The dialect in which `declared` is written."""
    standard: bool = True
    """Every server of that dialect has it, and means the same by it."""
    loose: bool = False
    """Of a source: its values may be of any kind, so each is read as what the target holds."""
    zero_is_null: bool = False
    """Of a source: MySQL's `0000-00-00` is read as NULL."""

    @property
    def database(self) -> Dialect:
        """Says how its database treats values."""
        return BY_NAME.get(self.dialect, UNKNOWN)

    def is_same(self, other: "Type") -> bool:
        alike = (self.declared, self.dialect) == (other.declared, other.dialect)
        return alike and bool(self.declared) and not self.loose

    def __str__(self) -> str:
        return self.declared or self.kind.name.lower()


@dataclass(frozen=True, slots=True)
class Column:
    name: str
    type: Type
    generated: bool = False
    """Its database computes it, so nothing is loaded into it."""
    advice: str = ""
    """Of a target: what to do about a value that does not fit, in place of the source's advice."""
    takes_codes: bool = True
    """Of a target for numbers: text such as `007` may go in, and lose its spelling."""
