"""What a job's `check` is given. `headrace.checks.jobs.checker` implements it."""

from typing import Protocol

from headrace.definitions.problems import Path


class Checker(Protocol):
    """Collects one job's problems, and knows what a model cannot: the other definitions, and how
    to parse templates. Every `key` is a path within the job."""

    workflow_name: str
    is_continuous: bool
    is_whole: bool
    """Whether all of the job could be read."""

    def refuse(self, key: Path, message: str, advice: str = "") -> None:
        """The message follows the job's name: `needs "url"`."""

    def refuse_value(self, key: str, message: str) -> None:
        """The message follows the key's name: `must end in .py`."""

    def was_read(self, *keys: str) -> bool:
        """False if one of the keys had a mistake. It then looks unset, though it is not."""

    def url_of(self, connection: str) -> str | None:
        """None unless its scheme is known before the run."""

    def has_driver(self, connection: str) -> bool: ...

    def require_scheme(self, key: Path, connection: str, schemes: tuple[str, ...]) -> None: ...

    def require_script_language(self, key: Path, language: str) -> None: ...

    def require_spark_version(self, key: Path, cluster: str, version: str) -> None: ...

    def require_kubernetes(self, key: Path, cluster: str) -> None: ...

    def require_table_of(self, key: Path, job: str, verb: str, *, of_items: bool = False) -> None:
        """That job must be upstream and return one table or, with `of_items`, one for each item.

        `verb` is what this job does to it.
        """

    def require_job_of(self, key: Path, workflow: str, job: str) -> None: ...

    def require_table_id(self, key: Path, table: str) -> None: ...

    def require_prql(self, key: Path, query: str, connection: str) -> None: ...

    def require_time(self, key: Path, text: str) -> None: ...

    def require_date_format(self, key: Path, pattern: str) -> None: ...
