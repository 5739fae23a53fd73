"""A project's `headrace.yaml`. The command reads it, and no workspace stores it."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from headrace.definitions.fields import Model, Name, Text, Texts, VariableName, as_list
from headrace.definitions.relative_paths import RelativePath

PROJECT_FILE = "headrace.yaml"


class Project(Model):
    """A folder whose definitions, code and packages are applied together."""

    kind: Literal["Project"]
    name: Name
    """The name that its workflows and runs show."""
    description: Text | None = None
    definitions: Annotated[list[RelativePath], BeforeValidator(as_list), Field(min_length=1)]
    """The files and folders that hold its definitions, or patterns such as `flows/*.py`."""
    install_env: dict[VariableName, Text] = {}
    """Environment variables for the installer of its Python packages, such as an index's login.
    `apply` adds them to the `install_env` of each of its script jobs."""
    exclude: Texts = []
    """Files to leave out of its snapshot although git tracks them, written as in `.gitignore`."""
