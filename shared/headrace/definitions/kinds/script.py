"""A stored script, which jobs use and which also runs alone."""

from typing import Annotated, ClassVar, Literal

from pydantic import BeforeValidator

from headrace.definitions.fields import (
    Digest,
    Language,
    Model,
    Name,
    Text,
    Texts,
    VariableName,
    as_lower,
)
from headrace.definitions.hints import Hint, Names, OnlyWith
from headrace.definitions.relative_paths import CodePath
from headrace.definitions.sections.parameters import Parameters


class Script(Model):
    """Code that is stored once, with versions. Jobs `use` it, and it also runs alone."""

    code_key: ClassVar[str] = "text"

    kind: Literal["Script"]
    name: Name
    """The name that jobs give as `use`."""
    description: Text | None = None
    owner: Text | None = None
    """Who is responsible for it. Default: whoever created it."""
    tags: Texts = []
    """Words for searching and filtering."""
    labels: dict[Text, Text] = {}
    """Keys and values for searching and filtering."""
    language: Annotated[
        Literal["sql", "prql", "spark_sql", "bash", "python"], BeforeValidator(as_lower)
    ]
    """`sql` serves both `sql` and `query` jobs."""
    text: Annotated[Text, Hint.CODE, Hint.MAIN] = ""
    """The code, a template in its language. Leave it out if you set `path`."""
    path: CodePath | None = None
    """The file that holds the code, which `headrace apply` reads. It starts from the project's
    folder, or else from this file's."""
    params: Annotated[Parameters, Hint.MAIN] = {}
    """The script's parameters. Values from the job, the workflow and the workspace override
    these."""
    connection: Annotated[
        Name | None, Names("Connection"), Hint.MAIN, OnlyWith("language", "sql", "prql")
    ] = None
    """Where a SQL or PRQL script runs when it runs alone."""
    cluster: Annotated[Name | None, Names("Cluster"), OnlyWith("language", "spark_sql")] = None
    """Where a Spark SQL script runs when it runs alone. Default: `local`."""
    hive: Annotated[Name | None, Names("Connection"), OnlyWith("language", "spark_sql")] = None
    """The Connection to a Hive metastore, for a Spark SQL script that runs alone."""
    container: Annotated[Name | None, Names("Container"), OnlyWith("language", "spark_sql")] = None
    """The Container for a Spark SQL script that runs alone, in place of a cluster."""
    install_env: Annotated[
        dict[VariableName, Text], Language.REQUIREMENT, OnlyWith("language", "bash", "python")
    ] = {}
    """Environment variables for the installer of its Python packages, such as an index's login."""
    project: Name | None = None
    """The project that it belongs to. `apply` sets it."""
    snapshot: Digest | None = None
    """The project's files that it starts in, alone or in a workflow from elsewhere. `apply` sets
    it."""

    @property
    def runs_project_code(self) -> bool:
        return self.language in ("bash", "python")

    @property
    def written_in(self) -> Language:
        return Language.SQL if self.language == "spark_sql" else Language(self.language)

    @property
    def needs_connection(self) -> bool:
        return self.language in ("sql", "prql")
