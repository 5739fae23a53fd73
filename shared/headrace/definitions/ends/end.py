"""How the keys of several kinds of source, or of target, combine into one flat model."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import ClassVar, Protocol

from headrace.definitions.checker_protocol import Checker
from headrace.definitions.fields import Model, keys_of
from headrace.definitions.problems import Fault


@dataclass(frozen=True, slots=True)
class EndKind:
    name: str
    title: str
    """What is read or written, as in `reads the whole table of a job`."""
    marks: tuple[str, ...] = ()
    """An end that has one of these keys is of this kind. The default kind has none."""
    job_keys: tuple[str, ...] = ()
    """Of a source: those of the job's `READING_KEYS` that go with it."""
    is_database: bool = False
    """Its `connection` is to a database, or to Hive."""


class Load(Protocol):
    """What an end's rules may know of their job."""

    @property
    def mode(self) -> str: ...

    @property
    def keys(self) -> list[str]: ...

    @property
    def deletes(self) -> bool: ...

    @property
    def has_many_tables(self) -> bool: ...


class EndKeys(Model):
    """The keys and rules of one kind."""

    about: ClassVar[EndKind]

    def faults(self, job: Load, checker: Checker) -> Iterator[Fault]:
        """Their paths start at the job. It is asked only if all of the job could be read."""
        return iter(())


class End(EndKeys):
    """Its other bases are the kinds that it may be of, with the default kind last."""

    side: ClassVar[str]
    """The job's key that holds it."""
    verb: ClassVar[str]

    @property
    def part(self) -> type[EndKeys]:
        """The base that its keys choose."""
        parts, stated = parts_of_end(type(self)), self.stated_keys()
        return next((each for each in parts if {*each.about.marks} & {*stated}), parts[-1])

    @property
    def kind(self) -> str:
        return self.part.about.name

    def stated_keys(self) -> list[str]:
        return list(self.model_dump(by_alias=True, exclude_defaults=True))

    def faults(self, job: Load, checker: Checker) -> Iterator[Fault]:
        part = self.part
        for key in self.stated_keys():
            if key not in keys_of(part):
                yield (self.side, key), self.cannot_have(key), "Remove it"
        yield from part.faults(self, job, checker)

    def cannot_have(self, key: str) -> str:
        return f'{self.verb} {self.part.about.title}, so it cannot have "{key}"'


@cache
def parts_of_end(end: type[End]) -> list[type[EndKeys]]:
    return [base for base in end.__bases__ if issubclass(base, EndKeys) and base is not End]
