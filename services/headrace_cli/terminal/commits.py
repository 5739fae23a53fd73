"""Names the commit that a version or a run is from."""

from collections.abc import Mapping
from typing import Any


def commit_of(each: Mapping[str, Any]) -> str:
    commit = each.get("commit")
    return f"{commit[:10]}{' with changes' * (not each['clean'])}" if commit else ""


def with_commit(each: Mapping[str, Any]) -> str:
    """To add to a line."""
    return f", commit {commit_of(each)}" if each.get("commit") else ""
