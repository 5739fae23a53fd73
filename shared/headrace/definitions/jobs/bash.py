"""The `bash` job."""

from typing import Annotated, Literal

from headrace.definitions.fields import Language, Text
from headrace.definitions.hints import Hint
from headrace.definitions.jobs.job import ProcessJob


class BashJob(ProcessJob):
    """Runs a bash script, and returns the last line of its standard output."""

    script_language = "bash"

    type: Literal["bash"]
    script: Annotated[Text | None, Language.BASH, Hint.MAIN] = None
    """The code. Leave it out if you set `path` or `use`."""
