"""The `python` job."""

from typing import Annotated, Literal

from headrace.definitions.fields import Language, Text
from headrace.definitions.jobs.job import ProcessJob


class PythonJob(ProcessJob):
    """Runs a Python script, and returns the last line of its standard output."""

    type: Literal["python"]
    script: Annotated[Text | None, Language.PYTHON] = None
    requirements: list[Text] = []
    """Packages to install first. Each distinct list is installed once."""
