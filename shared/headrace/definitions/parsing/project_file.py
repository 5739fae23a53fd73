"""Loads a project's `headrace.yaml`."""

import re

from headrace.definitions.kinds.project import PROJECT_FILE, Project
from headrace.definitions.parsing.error_messages import describe
from headrace.definitions.parsing.error_recovery import ErrorRecovery
from headrace.definitions.parsing.file_reader import read
from headrace.definitions.parsing.tree import TreeNode
from headrace.definitions.problems import Problem

SIGN = re.compile(rb"""(?im)^(?:kind: *["']?project\b|definitions:)""")


def is_project_file(data: bytes) -> bool:
    """Also if it has mistakes. A file of that name may hold ordinary definitions instead."""
    found = read(data, PROJECT_FILE)
    mappings = [root.data for root, _ in found.roots if isinstance(root.data, dict)]
    if any(
        str(each.get("kind")).lower() == "project" or "definitions" in each for each in mappings
    ):
        return True
    return bool(found.problems and SIGN.search(data))


def load_project(data: bytes, file: str) -> tuple[Project | None, TreeNode, list[Problem]]:
    """The model, unless there are problems, and the lines of its keys."""
    found = read(data, file)
    root = found.roots[-1][0] if found.roots else TreeNode(None, 1)
    if found.problems:
        return None, root, found.problems
    if len(found.roots) > 1:
        message = f'{PROJECT_FILE} holds only the Project. Move the rest to a file of "definitions"'
        return None, root, [Problem(file, found.roots[1][0].line, message)]
    recovery = ErrorRecovery()
    project = recovery.model(Project, root.data, ())
    problems = [
        Problem(file, root.line_of(mistake.path), describe(mistake, root.data))
        for mistake in recovery.mistakes
    ]
    return None if problems else project, root, problems
