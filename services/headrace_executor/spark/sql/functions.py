"""Brings the jars of the Functions that Spark SQL is to call."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from pydantic import JsonValue

from headrace.definitions.kinds.function import Function
from headrace_executor.errors import JobError
from headrace_executor.places.file_fetcher import fetch_files
from headrace_executor.runtime.context import Context

CODE = "headrace_executor.spark.driver.sql"


class Functions(NamedTuple):
    jars: list[Path]
    described: list[JsonValue]
    """What `driver.sql.functions` needs to register them."""


async def fetch_functions(
    context: Context, names: Sequence[str], folder: Path, dependencies: Sequence[str] = ()
) -> Functions:
    """Fetches the dependencies too, since a file that both name must be fetched only once."""
    functions = [context.resource(Function, name) for name in dict.fromkeys(names)]
    seen: dict[str, str] = {}
    for function in functions:
        if (other := seen.setdefault(function.name.lower(), function.name)) != function.name:
            raise JobError(f'to Spark, the functions "{other}" and "{function.name}" are one name')
    files = [*(each.file for each in functions), *dependencies]
    jars = await fetch_files(context, files, folder, for_java=True)
    keys = {"name", "class_", "file", "type", "returns"}
    return Functions(jars, [each.model_dump(include=keys, by_alias=True) for each in functions])
