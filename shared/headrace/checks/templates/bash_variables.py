"""Finds bash scripts that read a parameter as a variable, or read a variable that nothing sets."""

import re
from collections.abc import Iterator

from headrace.checks.findings import Finding
from headrace.checks.templates.references import ReferenceChecker
from headrace.definitions.fields import Language
from headrace.definitions.jobs.job import ProcessJob
from headrace.definitions.problems import Path, quoted
from headrace.templates.analysis.bash_defaults import advice_for, ignored_parameters
from headrace.templates.parameter_layers import Declared
from headrace.templates.reference_forms import PREFIXES
from headrace.templates.scanner import scan

EXPANSION = re.compile(r"(?<!\$)\$(?:\{#|\{(?=\w+[^\w}]))?([A-Za-z_]\w*)", re.ASCII)
DATE = re.compile(r"(?<![$\\])\$\{(yyyy_?mm(?:_?dd)?)\}")
BARE_WORD = re.compile(r"(?<![\w${])([A-Za-z_]\w*)", re.ASCII)
SETS_UNSEEN = re.compile(r"(?:^|[;&|({]|\b(?:then|do|else))[ \t]*(?:source|eval|\.)[ \t]", re.M)
# Names in capitals are left to bash: it and the machine set too many of them to list.
LIKE_A_PARAMETER = re.compile(r"(?<![$\\])\$\{((?=\w*[a-z])[A-Za-z_]\w*)\}", re.ASCII)
DOTTED = re.compile(r"(?<![$\\])\$\{([A-Za-z_]\w*+\.[\w.-]++)\}")
ALLOWS_UNSET = re.compile(r"\bset\b[^\n;]{0,200}\+[a-z]*u|\bnounset\b")
# These err towards yes: bash fails at a name that is not set after all.
RUNS_OTHER_CODE = re.compile(r"(?<![\w$./-])(?:source|eval|coproc|\.)[ \t<\\]")
SETS_ANY_NAME = re.compile(
    r"(?<![\w$./-])(?:export|declare|typeset|local|readonly|let|read|mapfile|readarray|getopts"
    r"|printf(?=[ \t]+-v))[ \t](?:\\\n|[^\n;<]){0,200}?(?<!\S)[^\s;=<$`{]{0,200}[$`{]"
)
JOINED_TO_OPTION = re.compile(r"[ \t]-[ers]*[av](\w+)")
ALREADY_SET = re.compile(
    r"PATH|HOME|TMPDIR|LANG|USER|SHELL|TZ|(?:OLD)?PWD|HOSTNAME|E?UID|PPID|IFS|REPLY|MAPFILE"
    r"|S?RANDOM|SECONDS|LINENO|(?:BASH|OPT|EPOCH)\w*"
)


def may_set(text: str, name: str) -> bool:
    """Whether the script may set it with no plain assignment, and would fail if it did not."""
    has_default = f"${{{name}:=" in text or f"${{{name}=" in text
    is_open = SETS_UNSEEN.search(text) or SETS_ANY_NAME.search(text)
    return has_default or bool(is_open and not ALLOWS_UNSET.search(text))


def unset_variables(
    text: str, job: ProcessJob, references: ReferenceChecker, path: Path, subject: str
) -> Iterator[Finding]:
    declared = Declared(references.layers, in_loop=job.for_each is not None)
    given = {*job.env, *job.connections}
    ignored = ignored_parameters(text, declared, given)
    for name, offset in ignored.items():
        message = f"{subject} reads {name} as a bash variable, which ignores the parameter"
        yield Finding(path, message, offset, advice=advice_for(name))
    suspects: dict[str, int] = {}
    for match in (*EXPANSION.finditer(text), *BARE_WORD.finditer(text)):
        name = match[1]
        is_known = name in given or name in ignored or ALREADY_SET.fullmatch(name)
        if name in declared and not is_known:
            suspects.setdefault(name, match.start())
    dates = {m[1]: m.start() for m in DATE.finditer(text) if m[1] not in declared}
    if not (suspects or dates) or SETS_UNSEEN.search(text):
        return
    # Most files have no use for the bash reader, which takes time to load.
    from headrace.templates.quoting.bash import assigned_names, unset_names

    pieces = scan(text, Language.BASH, declared, "${}")
    for name in sorted(dates.keys() - given - assigned_names(pieces)) if dates else ():
        message = f"{subject} reads {name} as a bash variable, which nothing sets"
        advice = f"For the business date, write ${{{name}-0}}"
        yield Finding(path, message, dates[name], advice=advice)
    unset = unset_names(pieces)
    for name, offset in suspects.items():
        if name in unset:
            message = f"{subject} reads {name} as a bash variable, which nothing sets"
            yield Finding(path, message, offset, advice=advice_for(name))


def unknown_names(
    text: str, job: ProcessJob, references: ReferenceChecker, path: Path, subject: str
) -> Iterator[Finding]:
    """`${name}` where no parameter has that name, and nothing could give a variable of it."""
    declared = Declared(references.layers, in_loop=job.for_each is not None)
    read = {found[1]: found.start() for found in reversed([*LIKE_A_PARAMETER.finditer(text)])}
    known = {*job.env, *job.connections, *DATE.findall(text)}
    suspects = {name for name in read if name not in declared and name not in known}
    if not suspects or not references.sees_all or job.node or job.image:
        return
    is_open = any(each.search(text) for each in (RUNS_OTHER_CODE, SETS_ANY_NAME, ALLOWS_UNSET))
    if is_open or "BASH_ENV" in job.env:
        return
    # A name that stands anywhere else in the script may be set there, in one of many ways.
    rest = LIKE_A_PARAMETER.sub(" ", text)
    words = {*re.findall(r"\w+", rest), *JOINED_TO_OPTION.findall(rest)}
    if not (suspects := suspects - words):
        return
    from headrace.templates.quoting.bash import set_when_expanded

    expanded = set_when_expanded(scan(text, Language.BASH, declared, "${}"))
    for name in sorted(suspects.intersection(expanded)):
        start = Finding(path, f"{subject} reads {quoted(name)}", read[name])
        yield references.unknown(name, start, "no parameter, and no variable that the script sets")


def bad_substitutions(
    text: str, job: ProcessJob, references: ReferenceChecker, path: Path, subject: str
) -> Iterator[Finding]:
    """`${a.b}` that is no reference, and that bash would try to expand."""
    declared = Declared(references.layers, in_loop=job.for_each is not None)
    read = {found[1]: found.start() for found in reversed([*DOTTED.finditer(text)])}
    suspects = {name for name in read if name not in declared and not name.startswith(PREFIXES)}
    if not suspects or not references.sees_all:
        return
    from headrace.templates.quoting.bash import dotted_names

    for name in sorted(suspects & dotted_names(scan(text, Language.BASH, declared, "${}"))):
        start = Finding(path, f"{subject} reads {quoted(name)}", read[name])
        yield references.unknown(name, start, "no parameter, and no name that bash can expand")
