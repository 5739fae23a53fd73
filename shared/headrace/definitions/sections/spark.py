"""What Spark jobs and containers share: how large an application is, and what it is given."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, TypeAdapter

from headrace.definitions.fields import Language, Model, Name, Text, Texts
from headrace.definitions.hints import Hint, Names

Preset = Literal["low", "medium", "high", "8c32g", "16c64g", "32c128g"]

SET_ELSEWHERE = {
    "spark.master": "the Cluster's `master` decides that",
    "spark.submit.deployMode": "the Cluster's `deploy_mode` decides that",
    "spark.remote": "the Cluster's `master` decides that",
    "spark.sql.variable.substitute": "Spark would read ${…} in values from outside as its own",
}
QING_USER = "qing.hive.username"
QING_HOST = re.compile(r"qing\.host(\w*)\.(name|value)")


def valid_memory(memory: str) -> str:
    if not (match := re.fullmatch(r"([1-9][0-9]{0,6}) ?([mgt])i?b?", memory.lower())):
        raise ValueError("must be an amount with its unit, such as 512m or 4g")
    return match[1] + match[2]


class Size(Model):
    """How large a Spark application is. A preset's name may stand in its place."""

    cores: Annotated[int | None, Hint.MAIN] = Field(default=None, ge=1, le=1024)
    """The cores of each Spark executor."""
    memory: Annotated[Annotated[Text, AfterValidator(valid_memory)] | None, Hint.MAIN] = None
    """The memory of each Spark executor, such as `4g`."""
    executors: Annotated[int | None, Hint.MAIN] = Field(default=None, ge=1, le=10_000)
    """The number of Spark executors."""


PRESET: TypeAdapter[Preset] = TypeAdapter(Preset)


def as_one_form(size: object) -> object:
    """So that a mistake is told once, and not again for the form that was not meant."""
    if isinstance(size, dict | Size):
        return Size.model_validate(size)
    return None if size is None else PRESET.validate_python(size)


class Sized(Model):
    size: Annotated[Preset | Size | None, BeforeValidator(as_one_form)] = None
    """The size of the Spark application. Default: the cluster's `conf`, else Spark's defaults."""


class SparkSettings(Sized):
    conf: Annotated[dict[str, Text], Language.TEXT] = {}
    """Spark settings, which override the cluster's."""
    dependencies: Annotated[Texts, Language.PROGRAM] = []
    """Jars to put on the class path: uploaded files, groups of them or s3:// paths."""
    hive: Annotated[Text | None, Language.NAME, Names("Connection")] = None
    """The Connection to a Hive metastore."""


class WithFunctions(Model):
    functions: Annotated[list[Name], Names("Function")] = []
    """The Functions that its Spark SQL calls."""
