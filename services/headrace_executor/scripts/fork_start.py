"""Decides whether a Python job may be forked from a server, and what that has imported."""

import os
import re
import sys
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from headrace_executor.errors import JobError
from headrace_executor.processes.lifecycle import Command, Exit
from headrace_executor.processes.python_forks.server_process import ForkedCommand, Recipe
from headrace_executor.python_env.interpreters import Interpreter
from headrace_executor.runtime.context import Context
from headrace_executor.runtime.job_files import opened_file
from headrace_executor.scripts.launch import Launch
from headrace_executor.scripts.leading_imports import leading_imports, leading_imports_of_call
from headrace_executor.scripts.python_start import launcher_files

# Each has been seen to work in a forked job, in test_forks.py.
PRELOADED = ("numpy", "pandas", "pyarrow", "pyarrow.parquet")
PASSED_OVER = ("boto3", "botocore", "duckdb", "httpx", "pydantic", "requests", "sqlalchemy", "yaml")
"""Their import changes nothing that the others read, so it may as well come second."""
OF_LAUNCHER = ("__future__", "datetime", "decimal", "inspect", "json", "math", "pathlib", "typing")
# The starts of the names of variables that native code reads as it is loaded. The server itself
# notes those that Python code reads.
READ_BY_PYTHON = (
    *("PYTHON", "_PYTHON", "__PYVENV", "SETUPTOOLS_", "HOME", "TZ", "LANG", "LC_", "LOCPATH"),
    *("LD_", "GLIBC_", "GCONV_", "MALLOC_", "MIMALLOC_"),
)
READ_BY_LIBRARIES = (
    *("NPY_", "NUMPY_", "OPENBLAS_", "GOTO", "MKL_", "BLIS_", "OMP_", "GOMP_", "KMP_", "GFORTRAN_"),
    *("ARROW_", "JE_", "AZURE_LOG_", "GLOG_", "GRPC_", "OPENSSL_", "SSL"),
)
LARGEST_SOURCE = 64 * 1024
WORTH_PARSING = re.compile("|".join(["json", *PRELOADED]).encode())


async def run_forked(
    context: Context, launch: Launch, python: Interpreter, command: Command
) -> Exit | None:
    """None if nothing of it has run, and it must start afresh."""
    machine, folder = context.machine, command.folder
    own = {name for name, value in launch.env.items() if python.env.get(name) != value}
    if any(name.startswith(READ_BY_PYTHON) for name in own):
        return None
    first = [".", "src"] if launch.call else [str(Path(launch.file).parent)]
    folders = [*first, *launch.search_paths.get("PYTHONPATH", ())]
    if any(name.startswith(READ_BY_LIBRARIES) for name in own):
        imports = []
    elif launch.call:
        imports = list(leading_imports_of_call(launch.call, folders, partial(source_of, folder)))
    else:
        script = launch.texts[launch.file].encode()
        may_gain = len(script) <= LARGEST_SOURCE and WORTH_PARSING.search(script)
        imports = list(leading_imports(script)) if may_gain else []
    modules = libraries_among(imports, [folder / each for each in folders])
    if "pandas" not in modules:  # which imports all these
        modules += OF_LAUNCHER if launch.call else ("json",) if "json" in imports else ()
    place = str(python.path), tuple(python.env.items()), tuple(command.readable)
    recipe = Recipe(context.work.scope.workspace_id, *place, modules, launcher_files())
    return await machine.forks.run(machine.processes, recipe, ForkedCommand(command, first))


def libraries_among(imports: Iterable[str], folders: list[Path]) -> tuple[str, ...]:
    """Up to the first module that is unknown, or is the job's own."""
    found: set[str] = set()
    known = {*sys.stdlib_module_names, *PRELOADED, *PASSED_OVER}
    imports = list(imports)
    if not any(name.partition(".")[0] in PRELOADED for name in imports):
        return ()
    for name in imports:
        top = name.partition(".")[0]
        files = (each / file for each in folders for file in (f"{top}.py", f"{top}/__init__.py"))
        if top not in known or any(map(os.path.lexists, files)):
            break
        found |= {top, name}
    if "pandas" in found:
        found.add("numpy")
    return tuple(name for name in PRELOADED if name in found)


def source_of(folder: Path, path: str) -> bytes | None:
    """What cannot be read stands for code that may do anything."""
    if not os.path.lexists(folder / path):
        return None
    try:
        with opened_file(folder, os.path.normpath(path)) as file:
            source = file.read(LARGEST_SOURCE + 1)
    except JobError:
        return b"?"
    return source if len(source) <= LARGEST_SOURCE else b"?"
