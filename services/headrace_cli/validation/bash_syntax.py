"""Finds a syntax error in bash, by `bash -n`, which reads commands and runs none."""

import re
import shutil
import subprocess
from functools import cache, lru_cache
from itertools import islice

from headrace_cli.validation.python_syntax import SyntaxFault

OLDEST = (4, 4)
MESSAGE = re.compile(r"^[^\n]*?: line (\d+): (?!warning: |`)(.*)", re.MULTILINE)
# Bash reads a command only when its turn comes, so what follows these may be data.
LEAVES = re.compile(r"^(?:exit|exec +[^\s\d<>{&])\b.*\n", re.MULTILINE)
MOST_EXITS = 10


@lru_cache(maxsize=1024)
def bash_fault(script: str) -> SyntaxFault | None:
    if not (bash := shutil.which("bash")):
        return SyntaxFault(1, "", doubt="this machine has no bash")
    fault = parsed(bash, script)
    options = ("-O", "extglob") if "extglob" in script else ()
    if fault and options:
        fault = parsed(bash, script, *options)
    exits = islice(LEAVES.finditer(script), MOST_EXITS)
    if not fault or any(not parsed(bash, script[: each.end()], *options) for each in exits):
        return None
    if "expand_aliases" in script:
        return fault._replace(doubt="it has aliases, which bash knows only as it runs")
    if is_old(bash):
        return fault._replace(doubt=f"this machine's bash is old, and says: {fault.message}")
    return fault


def parsed(bash: str, script: str, *options: str) -> SyntaxFault | None:
    command = [bash, "--norc", "--noprofile", *options, "-n"]
    done = subprocess.run(command, input=script.encode(), capture_output=True, env={"LC_ALL": "C"})
    # A mistake within [[ ]] has a message, and status 0.
    if found := MESSAGE.search(done.stderr.decode(errors="replace")):
        return SyntaxFault(int(found[1]), re.sub(r"^syntax error:? ", "", found[2]))
    return None


@cache
def is_old(bash: str) -> bool:
    """The bash 3 of macOS refuses some of what executors run."""
    said = subprocess.run([bash, "--version"], capture_output=True, text=True, env={}).stdout
    version = re.search(r"(\d+)\.(\d+)", said)
    return not version or (int(version[1]), int(version[2])) < OLDEST
