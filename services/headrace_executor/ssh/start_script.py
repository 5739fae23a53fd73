"""Writes the lines of bash that start a script on a node."""

import hashlib
import shlex

from headrace_executor.errors import JobError
from headrace_executor.python_env.index_logins import Requirements

# Under a lock, and counted as there only once it is whole. A URL may hold a token, so the list is
# on no command line, and neither a cache nor the record of where a package came from is kept.
INSTALL = """\
export VIRTUAL_ENV=~/.cache/headrace/requirements/{key}
export PATH=$VIRTUAL_ENV/bin:$PATH
mkdir -p "${{VIRTUAL_ENV%/*}}" && (
    flock 8
    [[ -e $VIRTUAL_ENV/.whole ]] && exit
    rm -rf "$VIRTUAL_ENV"
    {exports}
    mkdir -m 700 "$VIRTUAL_ENV" && {python} -m venv "$VIRTUAL_ENV" &&
        python -m pip install --quiet --disable-pip-version-check --no-cache-dir \\
            --requirement <(printf '%s\\n' {packages}) &&
        rm -f "$VIRTUAL_ENV"/lib/*/site-packages/*.dist-info/direct_url.json &&
        : >"$VIRTUAL_ENV/.whole"
) </dev/null >&2 8>"$VIRTUAL_ENV.lock" || {{ echo "cannot install the requirements" >&2; exit 1; }}
"""


def launch_text(argv: list[str], env: dict[str, str], packages: Requirements | None) -> str:
    """It is a file, so that no secret is on a command line. With requirements, argv is Python's."""
    text = "rm ../launch\n"
    if packages:
        if any(line.lstrip().startswith("-") for line in "\n".join(packages.lines).splitlines()):
            raise JobError("on a node, requirements are packages: set pip's options on the node")
        python, lines = shlex.quote(argv[0]), shlex.join(packages.lines)
        key = hashlib.sha256("\0".join([python, *packages.key]).encode()).hexdigest()[:32]
        text += INSTALL.format(
            key=key, python=python, packages=lines, exports=exports(packages.env)
        )
        argv = ["python", *argv[1:]]
    text += exports(env)
    return f"{text}exec {shlex.join(argv)}\n"


def exports(env: dict[str, str]) -> str:
    return "".join(f"export {name}={shlex.quote(value)}\n" for name, value in env.items())
