"""Says what to do about a ModuleNotFoundError."""

import re

from headrace_executor.python_env.packages import project_of
from headrace_executor.python_env.project import REQUIREMENTS_FILE
from headrace_executor.runtime.context import Context
from headrace_executor.runtime.snapshot_fetcher import snapshot_of

MISSING = re.compile(r"ModuleNotFoundError: No module named '([\w.]+)'")
IN_IMAGE = 'Add its package to the image, or to "requirements"'


async def advice_for(context: Context, error: str) -> str | None:
    if not (found := MISSING.search(error)):
        return None
    in_image = IN_IMAGE if context.work.job.get("image") else None
    if (snapshot := await snapshot_of(context)) is None:
        return in_image or 'List its package in the job\'s "requirements"'
    project, top = await project_of(context, snapshot), found[1].partition(".")[0]
    roots = ["" if root == "." else f"{root}/" for root in project.own.search_paths["PYTHONPATH"]]
    if "." in found[1] and any(snapshot.digests_at(root + top) for root in roots):
        return "The project's snapshot has no such file. Does git ignore it?"
    endings = (f"/{top}.py", f"/{top}/__init__.py")
    if path := next((path for path in snapshot.files if path.endswith(endings)), None):
        places = ", ".join(root or "the top folder" for root in roots if root[:1] != ".")
        return f"The project has {path}, but imports start from {places}"
    if in_image:
        return in_image
    if project.is_locked:
        return "Add its package with `uv add`, and apply again. Dev groups are not installed"
    if project.declared_in:
        return f"Add its package to {project.declared_in[-1]}, and apply again"
    return f"List its package in a {REQUIREMENTS_FILE} beside headrace.yaml, and apply again"
