"""Finds the project that some paths belong to, and the files that hold its definitions."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from os.path import relpath
from pathlib import Path
from stat import S_ISVTX

from headrace.client.apply.ignored import ignored_among
from headrace.client.apply.paths import STDIN, SUFFIXES, read_file, unreadable, walk
from headrace.client.errors import Invalid, Misuse
from headrace.definitions.kinds.project import PROJECT_FILE, Project
from headrace.definitions.problems import Problem, quoted

PYTHON = ".py"
PATTERN = re.compile(r"[*?[]")
BUILDS_WORKFLOW = re.compile(rb"(?s)\b(from|import) headrace\b.*\bWorkflow\(")


class BadProject(Invalid):
    """Its headrace.yaml, or a Python file of definitions, has these problems."""

    def __init__(self, problems: list[Problem], printed: str = "") -> None:
        super().__init__("\n".join(map(str, problems)))
        self.problems, self.printed = problems, printed


@dataclass(frozen=True, slots=True)
class LocalProject:
    model: Project
    folder: Path
    """Absolute, as the files are."""
    definition_files: list[Path]
    """All that `definitions` names."""
    chosen: list[Path]
    """Those among them that the command line names."""

    @property
    def is_whole(self) -> bool:
        return len(self.chosen) == len(self.definition_files)


def find_project(paths: list[str], values: str | None = None) -> LocalProject | None:
    """None if they are in none, or are files that it does not list, such as an export."""
    places = [Path(each).resolve() for each in paths if each and each != STDIN]
    folder = next(filter(None, map(project_folder_of, places)), None)
    if folder is None:
        return None
    model, files = read_project(folder, values)
    picked = {each: among(files, each, folder) for each in paths}
    apart = [each for each, found in picked.items() if not found]
    for each in apart:
        if Path(each).is_dir() and project_folder_of(Path(each).resolve()) == folder:
            raise Misuse(
                f"{each} holds none of the definitions of the project {quoted(model.name)}, which "
                f"{shown(folder / PROJECT_FILE)} lists. For the whole project, give {shown(folder)}"
            )
    if len(apart) == len(picked):
        return None
    if apart:
        raise Misuse(
            f"{apart[0]} is not among the definitions of the project {quoted(model.name)}, which "
            f"{shown(folder / PROJECT_FILE)} lists. Add it there, or give it on its own"
        )
    chosen = {file for found in picked.values() for file in found}
    return LocalProject(model, folder, files, [file for file in files if file in chosen])


def among(files: list[Path], written: str, folder: Path) -> list[Path]:
    """The definition files at or below a path. From a folder with none, `.` means them all."""
    place = Path(written).resolve()
    if written in ("", STDIN) or not place.exists() or project_folder_of(place) != folder:
        return []
    found = [file for file in files if file.is_relative_to(place) or file.resolve() == place]
    is_whole = place in (folder, folder / PROJECT_FILE) or (place == Path.cwd() and not found)
    return files if is_whole else found


def project_folder_of(place: Path) -> Path | None:
    """It looks no higher than the top of a repository, and into no shared folder such as /tmp."""
    start = place if place.is_dir() else place.parent
    try:
        for folder in (start, *start.parents) if place.exists() else ():
            if folder != start and folder.stat().st_mode & S_ISVTX:
                break
            if is_project(folder):
                return folder
            if (folder / ".git").exists():
                break
    except OSError as error:
        raise unreadable(error) from None
    return None


def is_project(folder: Path) -> bool:
    if not (folder / PROJECT_FILE).is_file():
        return False
    from headrace.definitions.parsing.project_file import is_project_file  # slow to load

    return is_project_file(read_file(shown(folder / PROJECT_FILE)).data)


def read_project(folder: Path, values: str | None) -> tuple[Project, list[Path]]:
    from headrace.definitions.parsing.project_file import load_project

    file = read_file(shown(folder / PROJECT_FILE))
    model, root, problems = load_project(file.data, file.name)
    left_out = {(folder / PROJECT_FILE).resolve(), Path(values or folder / PROJECT_FILE).resolve()}
    files: dict[Path, Path] = {}
    for index, entry in enumerate(model.definitions if model else ()):
        try:
            for each in named_by(entry, folder, left_out):
                files.setdefault(each.resolve(), each)
        except (ValueError, OSError, RuntimeError) as error:
            cause = f"cannot be read: {error.strerror}" if isinstance(error, OSError) else error
            message = f'{quoted(entry)} in "definitions" {cause}'
            problems.append(Problem(file.name, root.line_of(("definitions", index)), message))
    if problems or not model:
        raise BadProject(problems)
    return model, list(files.values())


def named_by(entry: str, folder: Path, left_out: set[Path]) -> list[Path]:
    """An entry that gives no file is an error: `--prune` would take its files for deleted."""
    place = folder / entry
    if place.is_dir():
        found = not_ignored(walk(place, set()), folder)  # no .py: it may be a job's script
        fault = (
            "holds no .yaml, .yml or .json file that git would track. "
            f"Name Python files one by one, or as {Path(entry, '*.py')}"
        )
    elif place.exists() or not PATTERN.search(entry):
        place.stat()
        found, fault = [place], f"is {PROJECT_FILE} itself, or the values file"
    else:
        found = not_ignored(matching(entry, folder), folder)
        fault = "matches no YAML, JSON or Python file that git would track"
    if not (found := [each for each in found if each.resolve() not in left_out]):
        raise ValueError(fault)
    refuse_inner_projects(found, folder)
    for each in found:
        if not each.resolve().is_relative_to(folder):
            raise ValueError(f"leads out of the project's folder, by a link to {each.resolve()}")
    return found


def not_ignored(files: Iterator[Path], folder: Path) -> list[Path]:
    found = {each.relative_to(folder).as_posix(): each for each in files}
    ignored = ignored_among(folder, found)
    return [each for name, each in found.items() if name not in ignored]


def unlisted_python(project: LocalProject) -> Iterator[Problem]:
    """Notes for Python workflows put in a listed folder, as one would in Airflow's DAGs folder."""
    if any(each.suffix.lower() == PYTHON for each in project.definition_files):
        return  # the others may be factories that those import
    for entry in project.model.definitions:
        for file in sorted((project.folder / entry).glob(f"*{PYTHON}")):
            if file.is_file() and BUILDS_WORKFLOW.search(read_file(shown(file)).data):
                message = (
                    "its workflows are left out, as a folder stands only for its YAML and JSON. "
                    f'Add {quoted(str(Path(entry, file.name)))} to "definitions" in {PROJECT_FILE}'
                )
                yield Problem(shown(file), 1, message, note=True)


def matching(pattern: str, folder: Path) -> Iterator[Path]:
    """As in a shell, a name that starts with a dot matches only where the pattern spells it."""
    spelt = pattern.split("/")
    for each in sorted(folder.glob(f"{pattern}/*" if spelt[-1] == "**" else pattern)):
        parts = each.relative_to(folder).parts
        is_hidden = any(part.startswith(".") and part not in spelt for part in parts)
        if each.suffix.lower() in (*SUFFIXES, PYTHON) and not is_hidden and not each.is_dir():
            yield each


def refuse_inner_projects(files: list[Path], outer: Path | None = None) -> None:
    """All of such a folder's YAML would be taken for definitions."""
    for file in files:
        if file.name == PROJECT_FILE and file.parent != outer and is_project(file.parent):
            place = shown(file.parent)
            raise Misuse(f"{place} is a project of its own. Give it in a command of its own")


def shown(path: Path) -> str:
    """As it is typed in the current folder."""
    return relpath(path)
