"""Gathers what a command line's paths stand for: definitions, their code and their uploads."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from headrace.client.apply.code_files import CodeReader
from headrace.client.apply.declared_files import find_uploads
from headrace.client.apply.paths import File, find_files, read_file
from headrace.client.apply.project import (
    PYTHON,
    LocalProject,
    find_project,
    refuse_inner_projects,
    shown,
    unlisted_python,
)
from headrace.client.apply.python_files import run_python_files
from headrace.definitions.parsing.code_files import CodeFiles
from headrace.definitions.parsing.documents import Document, Loaded
from headrace.definitions.problems import Problem


@dataclass(slots=True)
class Gathered:
    paths: list[str]
    """As they were given."""
    project: LocalProject | None
    files: list[File]
    values: File | None
    values_path: str | None
    code: list[CodeFiles] = field(default_factory=list)
    """For each of `files`, what its `path`s name."""
    uploads: dict[str, Path] = field(default_factory=dict)
    """What its File definitions declare, by name."""
    problems: list[Problem] = field(default_factory=list)
    """The files that definitions name, and that cannot be used."""
    notes: list[Problem] = field(default_factory=list)
    printed: str = ""
    """By its Python files."""

    def load(self, *, is_trial: bool = False) -> Loaded:
        from headrace.portability.definition_files import load_all  # slow to load

        values = [(self.values.data, self.values.name)] if self.values else []
        files = [(file.data, file.name) for file in self.files]
        loaded = load_all(files, values, self.code, is_trial=is_trial)
        return Loaded([self._with_gaps(each) for each in loaded.documents], loaded.problems)

    def _with_gaps(self, document: Document) -> Document:
        """A `path` that is among the problems is not reported again for having no text."""
        own = (each for each in self.problems if each.file == document.file)
        gaps = {e.path for e in own if e.path and document.place_of(e.path).line == e.line}
        return replace(document, gaps=document.gaps | gaps) if gaps else document


def gather(paths: list[str], values: str | None = None) -> Gathered:
    if project := find_project(paths, values):
        names = [shown(each) for each in project.chosen]
    else:
        names = find_files(paths, values)
        refuse_inner_projects([Path(each) for each in names])
    python = [name for name in names if name.lower().endswith(PYTHON)]
    built = run_python_files(python, project.folder if project else None)
    named = [(name, read_file(name)) for name in names if not name.lower().endswith(PYTHON)]
    named += ((file.name, file) for file in built.files)
    gathered = gather_files(paths, project, named, values)
    notes = [*built.notes, *(unlisted_python(project) if project else ())]
    return replace(gathered, notes=notes, printed=built.printed)


def gather_files(
    paths: list[str],
    project: LocalProject | None,
    named: list[tuple[str, File]],
    values: str | None,
) -> Gathered:
    """Each file of definitions comes with its path."""
    names, files = [name for name, _ in named], [file for _, file in named]
    documents = [naming_files(file) for file in files]
    folder = project.folder if project else None
    uploads, problems = find_uploads([each for part in documents for each in part], folder)
    gathered = Gathered(
        paths,
        project,
        [],
        None if values is None else read_file(values),
        values,
        [],
        uploads,
        problems,
    )
    data, reader = set(uploads.values()), CodeReader(Path(values).resolve() if values else None)
    if folder:  # git is asked once
        reader.read([each for part in documents for each in part], folder)
    for name, file, own in zip(names, files, documents, strict=True):
        if data and Path(name).resolve() in data:  # it only happens to be YAML or JSON too
            continue
        start = folder or folder_of(name)
        reader.read(own, start)
        gathered.files.append(file)
        gathered.code.append(reader.files_of(own, start))
        gathered.problems += reader.problems_of(own, start)
    return gathered


def naming_files(file: File) -> list[Document]:
    """Its definitions, if any may have a `path`. Most have none, and need not be read here."""
    if b"path" not in file.data.replace(b"\0", b""):  # without NULs: UTF-16
        return []
    from headrace.definitions.parsing.loader import load

    return load(file.data, file.name).documents


def folder_of(name: str) -> Path:
    """For standard input or a pipe: the current folder."""
    return Path(name).parent.resolve() if Path(name).is_file() else Path.cwd()
