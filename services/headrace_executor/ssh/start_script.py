"""Writes the lines of bash that start a script on a node."""

import hashlib
import shlex

from headrace_executor.errors import JobError
from headrace_executor.python_env.git_branches import refs_in
from headrace_executor.python_env.index_logins import Requirements

FOLLOW_BRANCHES = """\
_commits=$(
    {exports}
    {{ {commands}; }} </dev/null
) || {{ echo "cannot tell which commits the requirements' branches are at" >&2; exit 1; }}
VIRTUAL_ENV+=-$(sha256sum <<<"$_commits" | head -c 16)
"""
# Under a lock, and counted as there only once it is whole. A URL may hold a token, so the list is
# on no command line, and neither a cache nor the record of where a package came from is kept.
INSTALL = """\
export PATH=$VIRTUAL_ENV/bin:$PATH
mkdir -p "${{VIRTUAL_ENV%/*}}" && (
    flock 8
    [[ -e $VIRTUAL_ENV/.installed ]] && exit
    rm -rf "$VIRTUAL_ENV"
    {exports}
    mkdir -m 700 "$VIRTUAL_ENV" && {python} -m venv "$VIRTUAL_ENV" &&
        {steps} &&
        python -I -m pip freeze | sed -E 's,://[^/]*@,://,; s,[?][^#]*,,' >"$VIRTUAL_ENV/.new" &&
        rm -f "$VIRTUAL_ENV"/lib/*/site-packages/*.dist-info/direct_url.json &&
        mv "$VIRTUAL_ENV/.new" "$VIRTUAL_ENV/.installed"
) </dev/null >&2 8>"$VIRTUAL_ENV.lock" || {{ echo "cannot install the requirements" >&2; exit 1; }}
cp "$VIRTUAL_ENV/.installed" ../installed
"""
PIP = "python -I -m pip install --quiet --disable-pip-version-check --no-cache-dir"
CHECK_PYTHON = """\
import platform, sys
from pip._vendor.packaging.specifiers import SpecifierSet
has, wanted = platform.python_version(), sys.argv[1]
if not SpecifierSet(wanted).contains(has, prereleases=True):
    sys.exit("the project needs Python %s, and the python of its Node is %s" % (wanted, has))
"""


def launch_text(
    argv: list[str],
    env: dict[str, str],
    search_paths: dict[str, list[str]],
    install: str,
) -> str:
    """It is a file, so that no secret is on a command line."""
    text = f"rm ../launch\n{install}{exports(env)}"
    for name, paths in search_paths.items():
        own = ":".join('"$PWD"' + shlex.quote(f"/{path}".removesuffix("/.")) for path in paths)
        text += f"export {name}={own}${{{name}:+:${name}}}\n"
    return f"{text}exec {shlex.join(argv)}\n"


def install_text(python: str, packages: Requirements) -> str:
    """After it, `python` is that of an environment with these packages."""
    key = hashlib.sha256("\0".join([python, *packages.key]).encode()).hexdigest()[:32]
    text = f"export VIRTUAL_ENV=~/.cache/headrace/requirements/{key}\n"
    if refs := refs_in(packages.lines):
        commands = " && ".join(shlex.join(["git", *ref.command()]) for ref in refs)
        text += FOLLOW_BRANCHES.format(exports=exports(packages.env), commands=commands)
    steps = " &&\n".join(install_steps(packages))
    variables = exports(packages.env)
    return text + INSTALL.format(python=shlex.quote(python), exports=variables, steps=steps)


def install_steps(packages: Requirements) -> list[str]:
    options = [line for line in packages.lines if line.startswith("-")]
    if not packages.pinned:
        if options:
            raise JobError("on a node, requirements are packages: set pip's options on the node")
        return [pip_install(packages.lines)]
    steps = [shlex.join(["python", "-Ic", CHECK_PYTHON, ",".join(packages.requires_python)])]
    for hashed in (True, False):  # pip wants hashes for all of a list, or for none
        pins = [each for each in packages.lines if ("--hash=" in each) == hashed]
        if pins := [each for each in pins if each not in options]:
            steps.append(pip_install([*options, *pins], "--no-deps"))
    return steps


def pip_install(lines: list[str], options: str = "") -> str:
    return f"{PIP} {options} --requirement <(printf '%s\\n' {shlex.join(lines)})"


def exports(env: dict[str, str]) -> str:
    return "".join(f"export {name}={shlex.quote(value)}\n" for name, value in env.items())
