"""The `spark_app` job."""

from typing import Annotated, Literal

from headrace.definitions.fields import Language, Text, Texts
from headrace.definitions.hints import Hint
from headrace.definitions.jobs.spark import SparkJob


class SparkAppJob(SparkJob):
    """Runs a jar or a Python program on Spark, and returns the table that it prints."""

    type: Literal["spark_app"]
    program: Annotated[Text, Language.PROGRAM]
    """A jar or a Python file: uploaded, or an s3:// path."""
    main_class: Annotated[Text | None, Hint.MAIN] = None
    """The main class of a jar. Default: the one that the jar's manifest names."""
    app_name: Annotated[Text | None, Language.TEXT] = None
    """The application's name on the cluster."""
    args: Annotated[Texts, Language.TEXT, Hint.MAIN] = []
    """The program's arguments. Each item is one argument, whatever it holds."""
    modules: Annotated[Texts, Language.PROGRAM] = []
    """Python files or zip archives that the program imports."""
    queue: Annotated[Text | None, Language.NAME] = None
    """The YARN queue."""
    spark_version: Annotated[Text | None, Language.TEXT] = None
    """One of the cluster's `versions`."""
    image: Text | None = None
    """On Kubernetes: an image in place of the cluster's."""
