"""The `python` job."""

from typing import Annotated, Literal

from headrace.definitions.fields import Language, Text, Texts
from headrace.definitions.hints import Hint
from headrace.definitions.jobs.job import ProcessJob


class PythonJob(ProcessJob):
    """Runs a Python script, and returns the last line of its standard output."""

    script_language = "python"

    type: Literal["python"]
    script: Annotated[Text | None, Language.PYTHON, Hint.MAIN] = None
    """The code. Leave it out if you set `use`."""
    requirements: Annotated[Texts, Language.REQUIREMENT, Hint.MAIN] = []
    """Packages to install first. Each distinct list is installed once for the workspace. A login
    in a URL is stored as a secret."""
