"""What a load's steps have found out about its two ends."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from headrace.broker.lineage import Dataset
from headrace_executor.lineage.findings import Findings, Origins


@dataclass(frozen=True, slots=True)
class QuerySource:
    findings: Findings
    origins: Origins
    """Of each column of its result."""


@dataclass(slots=True)
class LoadFacts:
    source: Dataset | QuerySource | None = None
    target: Dataset | None = None
    parents: Sequence[Dataset] = ()
    """The tables that show the target's rows too."""
    unknown: Sequence[str] = ()
    """Why writing the target may write others."""
    source_columns: dict[str, str] | None = None
    """With their types, and before any transform."""
    target_columns: dict[str, str] | None = None
    schemas: dict[str, Sequence[str]] = field(default_factory=dict)
