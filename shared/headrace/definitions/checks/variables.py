"""Does a bash script take a parameter for a variable, which bash would find empty?"""

import re
from collections.abc import Iterator

from headrace.definitions.checks.findings import Finding
from headrace.definitions.checks.references import Viewpoint
from headrace.definitions.fields import Language
from headrace.definitions.jobs.job import ProcessJob
from headrace.definitions.problems import Path
from headrace.templates.layering import Declared
from headrace.templates.scanning import scan

EXPANSION = re.compile(r"\$(?:\{#|\{(?=\w+[^\w}]))?([A-Za-z_]\w*)", re.ASCII)
BARE_WORD = re.compile(r"(?<![\w${])([A-Za-z_]\w*)", re.ASCII)
SETS_UNSEEN = re.compile(r"(?:^|[;&|({]|\b(?:then|do|else))[ \t]*(?:source|eval|\.)[ \t]", re.M)
ALREADY_SET = re.compile(
    r"PATH|HOME|TMPDIR|LANG|USER|SHELL|TZ|(?:OLD)?PWD|HOSTNAME|E?UID|PPID|IFS|REPLY|MAPFILE"
    r"|S?RANDOM|SECONDS|LINENO|(?:BASH|OPT|EPOCH)\w*"
)


def unset_variables(
    text: str, job: ProcessJob, view: Viewpoint, path: Path, subject: str
) -> Iterator[Finding]:
    declared = Declared(view.layers, in_loop=job.for_each is not None)
    suspects: dict[str, int] = {}
    for match in (*EXPANSION.finditer(text), *BARE_WORD.finditer(text)):
        name = match[1]
        given = name in job.env or name in job.connections or ALREADY_SET.fullmatch(name)
        if name in declared and not given:
            suspects.setdefault(name, match.start())
    if not suspects or SETS_UNSEEN.search(text):
        return
    # Most files have no use for the bash reader, which takes time to load.
    from headrace.templates.quoting.bash import unset_names

    unset = unset_names(scan(text, Language.BASH, declared, "${}"))
    for name, offset in suspects.items():
        if name in unset:
            message = f"{subject} reads {name} as a bash variable, which nothing sets"
            advice = (
                f"Only exactly ${{{name}}} is the parameter. To cut or change it, "
                f'set value="${{{name}}}" first, and work on that variable'
            )
            yield Finding(path, message, offset, advice=advice)
