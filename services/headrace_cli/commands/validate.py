"""`headrace validate`: check definitions without saving them."""

from dataclasses import asdict

from typer import Exit

from headrace.checks.validation import airflow_notes, check
from headrace.client.errors import HeadraceError
from headrace.definitions.parsing.documents import Loaded
from headrace.definitions.parsing.loader import load
from headrace.definitions.problems import Problem
from headrace_cli.apply.declared_files import find_declared
from headrace_cli.apply.paths import read_file, read_files
from headrace_cli.options import AsJson, Paths, Values
from headrace_cli.terminal.text import counted, say, say_json


def command(paths: Paths, values: Values = None, as_json: AsJson = False) -> None:
    """It needs no server, so a name that a workspace could supply is only a note."""
    declared = find_declared(read_files(paths, values))
    files = declared.definitions
    loaded = [load(file.data, file.name) for file in files]
    documents = [document for each in loaded for document in each.documents]
    problems = [problem for each in loaded for problem in each.problems]
    if values is not None:
        from headrace.portability.values_file import apply_values

        name, data = read_file(values)
        filled = apply_values(Loaded(documents, problems), data, name)
        documents, problems = filled.documents, filled.problems
    if not documents and not problems:
        raise HeadraceError(f"there are no definitions in {', '.join(paths)}")
    problems += declared.problems + check(documents, None) + airflow_notes(documents)
    problems.sort(key=place_of)
    faults = sum(not problem.note for problem in problems)
    if as_json:
        say_json({"valid": not faults, "items": [asdict(problem) for problem in problems]})
    else:
        for problem in problems:
            say(problem)
        found = counted(faults, "problem") if faults else counted(len(documents), "definition")
        say(f"{'Not valid' if faults else 'Valid'}: {found} in {counted(len(files), 'file')}.")
    raise Exit(faults > 0)


def place_of(problem: Problem) -> tuple[bool, str, int]:
    return problem.note, problem.file, problem.line
