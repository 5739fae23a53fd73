"""Runs Python files of definitions in a child process, where they cannot affect the caller."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from headrace.client.apply.paths import File, unreadable
from headrace.client.apply.project import BadProject, shown
from headrace.client.escapes import one_line
from headrace.definitions.problems import Problem, first_problems

MOST_PRINTED = 100_000


@dataclass(slots=True)
class Built:
    files: list[File] = field(default_factory=list)
    """For each file in which definitions were built: those, as JSON with its lines."""
    notes: list[Problem] = field(default_factory=list)
    printed: str = ""


def run_python_files(names: list[str], project: Path | None) -> Built:
    """It raises unless each file has run to its end: `--prune` would take the rest for deleted."""
    if not names:
        return Built()
    try:
        files = [str(Path(name).resolve(strict=True)) for name in names]
    except OSError as error:
        raise unreadable(error) from None
    with tempfile.TemporaryFile() as result, tempfile.TemporaryFile() as output:
        program = [sys.executable, "-P", "-B", "-u", "-m", "headrace.sdk.run_files"]
        status = subprocess.run(
            [*program, str(result.fileno()), str(project or ""), *files],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            pass_fds=[result.fileno()],
        ).returncode
        output.seek(max(output.seek(0, 2) - MOST_PRINTED, 0))
        printed = output.read().decode(errors="replace").rstrip()
        result.seek(0)
        *started, last = result.read().splitlines() or [b"null"]
    answer = json.loads(last) if status == 0 else None
    if not isinstance(answer, dict):
        how = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
        running = names[min(len(started), len(names) - 1)]
        raise BadProject([Problem(running, 1, f"Python {how} while it ran this file")], printed)
    found = (Problem(**each) for each in answer["problems"])
    problems = first_problems(replace(each, file=name_of(each.file)) for each in found)
    if not all(each.note for each in problems):
        raise BadProject(problems, printed)
    return Built(files_of(answer["texts"]), problems, printed)


def files_of(texts: Mapping[str, str]) -> list[File]:
    return [File(name_of(name), text.encode()) for name, text in texts.items()]


def name_of(file: str) -> str:
    return one_line(shown(Path(file)))
