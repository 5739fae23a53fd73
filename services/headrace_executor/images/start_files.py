"""The files by which a script starts inside an image, in a local container or in a pod.

The image needs `/bin/sh` and the job's interpreter. Its entrypoint is not run. The job's variables
and arguments are in these files, so neither the engine nor Kubernetes ever sees them.
"""

import shlex
from collections.abc import Mapping, Sequence
from importlib.resources import files

from headrace_executor.errors import JobError
from headrace_executor.python_env.index_logins import Requirements

WORK = "/headrace/work"
"""Where the job's working folder is mounted."""
START = "/headrace/start"
"""Where the files of `start_files` are mounted. The job need not write there."""
SHELL = "/bin/sh"
COMMAND = (SHELL, f"{START}/start.sh")
"""In place of the image's entrypoint and command. It must be the container's first process."""

OUT_OF_MEMORY = "out of memory: Linux killed one of the job's processes"
"""The last line of standard error, if that happened."""
INSTALLED = "Packages from requirements:"
"""Starts the line of standard error that names them."""

INTERPRETERS = {"bash": ("bash",), "python": ("python3", "python")}

# What the image sets stays. A user that it does not know gets / or no folder at all as its home.
DEFAULTS = """\
[ -d "$HOME" ] && [ "$HOME" != / ] || export HOME="$PWD"
[ -w "${TMPDIR:-/tmp}" ] || export TMPDIR="$PWD"
export LANG="${LANG:-C.UTF-8}" USER="${USER:-nobody}"
"""
FIND = """\
_headrace_program=$({lookups}) || {{
    echo "the image has no {name} on its PATH, which is $PATH" >&2
    exit 127
}}
"""
INSTALL = """\
_headrace_packages=${{TMPDIR:-/tmp}}/.headrace-requirements
(
    {exports}
    "$_headrace_program" -m pip install --quiet --disable-pip-version-check --no-cache-dir \\
        --target "$_headrace_packages" --requirement "$1/requirements.txt"
) </dev/null >&2 || {{ echo "cannot install the requirements with the image's pip" >&2; exit 1; }}
(
    set --
    for each in "$_headrace_packages"/*.dist-info; do
        [ -d "$each" ] || continue
        each=${{each##*/}} && each=${{each%.dist-info}}
        set -- "$@" "${{each%-*}}==${{each##*-}}"
    done
    echo "{installed}" "$@" >&2
)
export PYTHONPATH="$_headrace_packages${{PYTHONPATH:+:$PYTHONPATH}}"
export PATH="$_headrace_packages/bin:$PATH"
"""


def start_files(
    language: str,
    arguments: Sequence[str],
    env: Mapping[str, str],
    stdin: str | None,
    packages: Requirements | None = None,
    search_paths: Mapping[str, Sequence[str]] | None = None,
    work: str = WORK,
) -> dict[str, str]:
    """Their texts, by name. `arguments` follow the interpreter of `bash` or `python`.

    `search_paths` are folders in `work`, to put in front of variables such as PATH.
    """
    lookups = " || ".join(f"command -v {name}" for name in INTERPRETERS[language])
    job = DEFAULTS + exports(env) + FIND.format(lookups=lookups, name=language)
    texts = {name: (files(__package__) / name).read_text() for name in ("start.sh", "memory.sh")}
    texts["stdin"] = stdin or ""
    if packages:
        job += INSTALL.format(exports=exports(packages.env), installed=INSTALLED)
        texts["requirements.txt"] = "\n".join(packages.lines)
    for name, paths in (search_paths or {}).items():
        own = ":".join(f"{work}/{path}".removesuffix("/.") for path in paths)
        job += f'export {name}={shlex.quote(own)}"${{{name}:+:${name}}}"\n' if own else ""
    return texts | {"job.sh": f'{job}exec "$_headrace_program" {shlex.join(arguments)}\n'}


def exports(env: Mapping[str, str]) -> str:
    if wrong := [name for name in env if not (name.isascii() and name.isidentifier())]:
        raise JobError(f'"{wrong[0]}" cannot be the name of an environment variable in an image')
    return "".join(f"export {name}={shlex.quote(value)}\n" for name, value in env.items())
