"""What Spark jobs and containers share: how large an application is, and what it is given."""

import ipaddress
import re
from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, TypeAdapter

from headrace.definitions.fields import Language, Model, Name, Text, Texts
from headrace.definitions.hints import Hint, Names
from headrace.definitions.problems import Fault, Path, quoted
from headrace.definitions.template_fields import is_plain

Preset = Literal["low", "medium", "high", "8c32g", "16c64g", "32c128g"]

SET_ELSEWHERE = {
    "spark.master": "the Cluster's `master` decides that",
    "spark.submit.deployMode": "the Cluster's `deploy_mode` decides that",
    "spark.remote": "the Cluster's `master` decides that",
    "spark.sql.variable.substitute": "Spark would read ${…} in values from outside as its own",
}
CONF_KEY = re.compile(r"[^\s=]+")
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


def conf_faults(conf: dict[str, str]) -> Iterator[Fault]:
    for key, value in conf.items():
        path, start = ("conf", key), f"sets {quoted(key)}"
        if key in SET_ELSEWHERE:
            yield path, f"{start}, which it may not: {SET_ELSEWHERE[key]}", ""
        elif not CONF_KEY.fullmatch(key):
            yield path, f"{start}, which is no setting's key", "Write each setting as KEY: VALUE"
        elif host := QING_HOST.fullmatch(key):
            other = f"qing.host{host[1]}.{'value' if host[2] == 'name' else 'name'}"
            if other not in conf:
                yield path, f"{start}, but not {quoted(other)}", ""
            elif host[2] == "value":
                yield from address_faults(path, value)
        elif key.startswith("qing.") and key != QING_USER:
            advice = f"There are {QING_USER}, qing.hostN.name and qing.hostN.value"
            yield path, f"{start}, which means nothing here", advice


def address_faults(path: Path, address: str) -> Iterator[Fault]:
    try:
        ipaddress.ip_address(address if is_plain(address) else "::1")
    except ValueError:
        yield path, f"gives a host {quoted(address)}, which is no IP address", ""
