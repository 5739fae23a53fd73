"""Gathers what a program gives to `Client.apply`: paths or objects, and values."""

import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from headrace.client.apply.gather import Gathered, gather, gather_files
from headrace.client.apply.paths import File
from headrace.client.apply.project import LocalProject, project_folder_of, read_project
from headrace.client.apply.python_files import files_of
from headrace.client.errors import Invalid, Misuse
from headrace.definitions.parsing.file_reader import read
from headrace.portability.values_file import values_in
from headrace.sdk.as_json import as_json
from headrace.sdk.parts import Definition
from headrace.sdk.values import as_written

Given = str | os.PathLike[str] | Definition | Iterable[Definition]
Values = str | os.PathLike[str] | Mapping[str, object] | None


def gather_given(given: Iterable[Given], values: Values) -> Gathered:
    items = [each for one in given for each in ([one] if is_single(one) else one)]  # type: ignore[union-attr]
    file = None if values is None or isinstance(values, Mapping) else os.fspath(values)
    objects = [each for each in items if isinstance(each, Definition)]
    paths = [os.fspath(each) for each in items if isinstance(each, str | os.PathLike)]
    if not items or len(items) not in (len(objects), len(paths)):
        raise Misuse("apply takes either paths, or definitions such as a Workflow")
    gathered = gather(paths, file) if paths else gather_objects(objects, file)
    return with_values(gathered, values) if isinstance(values, Mapping) else gathered


def is_single(given: object) -> bool:
    return isinstance(given, str) or not isinstance(given, Iterable)


def gather_objects(objects: list[Definition], values: str | None) -> Gathered:
    """They belong to the project of the file that built them or, in a notebook, of its folder."""
    builders = {Path(each._sites[0].file) for each in objects}
    folders = {
        project_folder_of(each.resolve() if each.is_file() else Path.cwd()) for each in builders
    }
    if len(folders) > 1:
        raise Misuse("these definitions were not built in one project. Apply each project's apart")
    project = None
    if folder := folders.pop():
        model, files = read_project(folder, values)
        project = LocalProject(model, folder, files, [])
    built = files_of(as_json(objects, folder))
    return gather_files([], project, [(each.name, each) for each in built], values)


def values_of(file: File | None) -> dict[str, object]:
    if file and (problems := read(file.data, file.name).problems):
        raise Invalid("\n".join(map(str, problems)))
    return values_in(file.data, file.name) if file else {}


def with_values(gathered: Gathered, values: Mapping[str, object]) -> Gathered:
    """They override those of its values file."""

    def refuse(value: object) -> object:
        raise Misuse(f"a value is text or a number, not a {type(value).__name__}")

    text = json.dumps(as_written(values_of(gathered.values) | dict(values), refuse), indent=0)
    return replace(gathered, values=File("values", text.encode()))
