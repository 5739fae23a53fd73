"""The `spark_app` job."""

from typing import Annotated, Literal

from headrace.definitions.checker_protocol import Checker
from headrace.definitions.fields import Language, Text, Texts
from headrace.definitions.hints import Hint
from headrace.definitions.jobs.spark import SparkJob
from headrace.definitions.problems import quoted
from headrace.definitions.sections.stated_lineage import StatedLineage
from headrace.definitions.template_fields import is_plain

MODULE_ENDINGS = (".py", ".zip", ".egg", ".whl")


class SparkAppJob(StatedLineage, SparkJob):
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

    def check(self, checker: Checker) -> None:
        super().check(checker)
        if not checker.was_read("program", "cluster"):
            return
        program = self.program.lower()
        if is_plain(program) and not program.endswith((".jar", ".py")):
            checker.refuse_value("program", "must end in .jar or .py")
        elif program.endswith(".py") and self.main_class:
            checker.refuse(("main_class",), 'runs Python, which has no "main_class"')
        elif program.endswith(".jar") and self.modules:
            advice = 'Put jars in "dependencies"'
            checker.refuse(("modules",), 'runs a jar, which has no "modules"', advice)
        for index, name in enumerate(self.dependencies):
            if name.lower().endswith(MODULE_ENDINGS):
                message = f"has {quoted(name)} among its jars"
                checker.refuse(("dependencies", index), message, 'Move it to "modules"')
        if self.spark_version and is_plain(self.spark_version):
            checker.require_spark_version(("spark_version",), self.cluster, self.spark_version)
