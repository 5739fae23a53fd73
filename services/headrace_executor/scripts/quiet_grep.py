"""Keeps the answer of `COMMAND | grep -q x` right under `pipefail`.

grep ends at the first match, as it does with `-m 1`. If COMMAND is still writing it dies of
SIGPIPE, the pipeline fails, and an `if` takes the branch for "not found". So the rest of COMMAND's
output is read as well.
"""

import re

GREPS = ("grep", "egrep", "fgrep")
QUIET = re.compile(r"-[a-zA-Z]*[qm][a-zA-Z]*[0-9]*|--quiet|--silent|--max-count(?:=.*)?")
NO_PIPEFAIL = re.compile(r"\+[a-zA-Z]*o\s+pipefail")
NEVER_ENDS = re.compile(
    r"(?:^|[(;{]|\btimeout \S+)\s*(?:yes|ping)\b|--follow|--watch|/dev/(?:zero|u?random)"
    r"|\b(?:tail|journalctl|logs)\b[^|\n]{0,200} -\w*[fF]|\bwhile (?:true|:|sleep)"
)


def with_input_drained(script: str) -> str:
    """It adds no line, so line numbers stay the author's."""
    if "grep" not in script or not QUIET.search(script) or NO_PIPEFAIL.search(script):
        return script
    from headrace.templates.quoting.bash import pipelines  # slow to load

    edits = []
    endless_from = found.start() if (found := NEVER_ENDS.search(script)) else len(script)
    for first, *readers in pipelines(script):
        last = readers[-1]
        if not (last.words and last.words[0] in GREPS and any(map(QUIET.fullmatch, last.words))):
            continue
        writing = script[first.start : last.start] if first.words else ""
        if NEVER_ENDS.search(writing) or (not first.words and endless_from < last.start):
            continue
        for each in readers:
            if each.words and each.words[0] in (*GREPS, "head"):
                edits += [(each.start, "{ "), (each.end, " && command -p cat >/dev/null; }")]
    parts, position = [], 0
    for at, text in sorted(edits):
        parts += [script[position:at], text]
        position = at
    return "".join(parts) + script[position:]
