"""How a job names the clusters, containers, functions and nodes that it needs."""

from collections.abc import Sequence
from typing import NamedTuple

from headrace.definitions.problems import Path


class Use(NamedTuple):
    kind: str
    written: str
    """The name, which may be a template."""
    path: Path


def of_spark(cluster: str, functions: Sequence[str]) -> list[Use]:
    named = (Use("Function", name, ("functions", index)) for index, name in enumerate(functions))
    return [Use("Cluster", cluster, ("cluster",)), *named]
