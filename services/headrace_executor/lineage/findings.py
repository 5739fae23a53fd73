"""What an attempt has read and written, and the message that says so without any secret."""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from headrace.broker.lineage import LARGEST_LINEAGE, TOO_MANY, Dataset, Lineage, Write
from headrace_executor.output.masking import Masker

LONGEST_REASON = 500
HAS_SECRET = "the name of a table or file holds a secret"

Origins = Mapping[str, Sequence[tuple[Dataset, str]]]
"""For each column, the datasets and columns that it is made from."""


@dataclass(frozen=True, slots=True)
class Written:
    dataset: Dataset
    rows: int | None = None
    sources: Sequence[Dataset] = ()
    columns: Origins = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Findings:
    reads: Sequence[Dataset] = ()
    writes: Sequence[Written] = ()
    unknown: Sequence[str] = ()
    unwritten: Sequence[Dataset] = ()
    """What it would have written, had it not failed."""
    schemas: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def __add__(self, other: "Findings") -> "Findings":
        return Findings(
            [*self.reads, *other.reads],
            [*self.writes, *other.writes],
            [*self.unknown, *other.unknown],
            schemas={**self.schemas, **other.schemas},
        )


def message_of(findings: Findings, masker: Masker) -> Lineage:
    """One that is too large loses its columns, and then its last tables."""
    lineage = indexed(findings, secret_finder(masker.for_data))
    lineage.unknown = lineage.unknown and masker.text(lineage.unknown)[:LONGEST_REASON]
    if len(shape := shape_of(lineage)) > LARGEST_LINEAGE:
        lineage = without_columns(lineage)
    while len(shape) > LARGEST_LINEAGE and len(shape := shape_of(lineage)) > LARGEST_LINEAGE:
        lineage = first_of(lineage, len(lineage.datasets) * 3 // 4)
    lineage.digest = hashlib.blake2b(shape, digest_size=16).hexdigest()
    return lineage


def shape_of(lineage: Lineage) -> bytes:
    return lineage.model_dump_json(exclude={"writes": {"__all__": {"rows"}}}).encode()


def secret_finder(masker: Masker) -> Callable[[str], bool]:
    """A database may have changed the case of a secret that became a name."""
    secrets = [secret.casefold() for secret in masker.secrets if secret.strip()]

    def has_secret(text: str) -> bool:
        folded = text.casefold()
        return any(each in folded for each in secrets) or masker.finds(text.encode(errors="ignore"))

    return has_secret if secrets else lambda _: False


def indexed(findings: Findings, has_secret: Callable[[str], bool]) -> Lineage:
    """Written datasets come first, so that they are the last to be cut off."""
    datasets: list[Dataset] = []
    places: dict[tuple[str, str, str], int | None] = {}

    def index(dataset: Dataset) -> int | None:
        key = (dataset.kind, dataset.connection, dataset.name)
        if key not in places:
            places[key] = None if has_secret(dataset.name) else len(datasets)
            if places[key] is not None:
                datasets.append(without_secrets(dataset, has_secret))
        return places[key]

    def indexes(some: Sequence[Dataset]) -> list[int]:
        return sorted({at for at in map(index, some) if at is not None})

    def origins(some: Sequence[tuple[Dataset, str]]) -> Iterator[tuple[int, str]]:
        for dataset, column in some:
            if (at := index(dataset)) is not None and not has_secret(column):
                yield at, column

    targets = [index(each.dataset) for each in findings.writes]
    writes = {
        at: Write(
            dataset=at,
            rows=each.rows,
            sources=indexes(each.sources),
            columns={
                name: sorted(set(origins(some)))
                for name, some in each.columns.items()
                if not has_secret(name)
            },
        )
        # Of two for one table, the first stays.
        for at, each in reversed([*zip(targets, findings.writes, strict=True)])
        if at is not None
    }
    reads = indexes(findings.reads)
    indexes(findings.unwritten)
    unknown = [*findings.unknown, *[HAS_SECRET] * (None in places.values())]
    return Lineage(
        datasets=datasets,
        reads=reads,
        writes=[writes[at] for at in sorted(writes)],
        unknown="; ".join(dict.fromkeys(unknown)) or None,
        schemas={
            connection: [*path]
            for connection, path in findings.schemas.items()
            if not any(map(has_secret, path))
        },
    )


def without_secrets(dataset: Dataset, has_secret: Callable[[str], bool]) -> Dataset:
    address, columns = dataset.address, dataset.columns
    if not has_secret("\n".join([*(address or ()), *columns, *columns.values()])):
        return dataset
    columns = {name: kind for name, kind in columns.items() if not has_secret(f"{name}\n{kind}")}
    address = None if any(map(has_secret, address or ())) else address
    return dataset.model_copy(update={"columns": columns, "address": address})


def without_columns(lineage: Lineage) -> Lineage:
    bare = {
        "datasets": [each.model_copy(update={"columns": {}}) for each in lineage.datasets],
        "writes": [each.model_copy(update={"columns": {}}) for each in lineage.writes],
    }
    return lineage.model_copy(update=bare)


def first_of(lineage: Lineage, count: int) -> Lineage:
    """With only so many of its datasets."""
    return Lineage(
        datasets=lineage.datasets[:count],
        reads=[at for at in lineage.reads if at < count],
        writes=[
            each.model_copy(update={"sources": [at for at in each.sources if at < count]})
            for each in lineage.writes
            if each.dataset < count
        ],
        unknown=TOO_MANY,
    )
