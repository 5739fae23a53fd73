"""The name of an attempt's query or application, by which it can be found where it runs."""

import re
from uuid import UUID

NAME = re.compile(r"headrace-([0-9a-f]{32})-[0-9]")


def work_name(run: UUID, attempt: int) -> str:
    return f"headrace-{run.hex}-{attempt}"  # within the 63 bytes of a Postgres name


def run_in(name: str) -> UUID | None:
    match = NAME.match(name)
    return UUID(match[1]) if match else None
