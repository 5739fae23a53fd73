"""Decides which packages a job gets, from its project and its own `requirements`."""

import asyncio
import hashlib
import re
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from urllib.parse import quote

from headrace.portability.credentials import SECRET_NAME
from headrace_executor.errors import JobError
from headrace_executor.isolation.protected_paths import REQUIREMENTS
from headrace_executor.python_env.git_branches import commits_of
from headrace_executor.python_env.index_logins import Requirements, owner_of, without_logins
from headrace_executor.python_env.interpreters import Interpreter, interpreter_within
from headrace_executor.python_env.local_files import LocalFiles
from headrace_executor.python_env.pins import (
    HELD,
    compiled,
    compiled_within,
    constraints_for,
    exported,
    with_secrets,
)
from headrace_executor.python_env.project import Index, ProjectPackages, read_project
from headrace_executor.python_env.requirement_lines import (
    expanded,
    flattened,
    lines_of,
    local_path,
    option_of,
    without_secrets,
)
from headrace_executor.python_env.uv import Uv
from headrace_executor.runtime.cache import built_once
from headrace_executor.runtime.context import Context
from headrace_executor.runtime.snapshot_fetcher import with_contents
from headrace_executor.snapshots.snapshot import Snapshot

# The options of a requirements file that still matter once every version is chosen.
KEPT_OPTIONS = (
    "--index-url",
    "--extra-index-url",
    "--find-links",
    "--no-index",
    "--no-binary",
    "--only-binary",
)

Pin = Callable[[Uv], Awaitable[list[str]]]


async def project_of(context: Context, snapshot: Snapshot) -> ProjectPackages:
    def read() -> ProjectPackages:
        try:
            return read_project(snapshot.digests_at("."), snapshot.read)
        except (TypeError, AttributeError):
            raise JobError(
                "a pyproject.toml has a value of the wrong type: try `uv sync`"
            ) from None

    find = partial(with_contents, context, snapshot, partial(asyncio.to_thread, read))
    return await snapshot.derived.get("project", find)


async def packages_for(
    context: Context,
    files: LocalFiles,
    requirements: list[str],
    install_env: dict[str, str],
    *,
    follow_branches: bool = True,
) -> Requirements | None:
    """Without `follow_branches`, the caller does that for packages that are not pinned."""
    snapshot = files.snapshot
    project = await project_of(context, snapshot) if snapshot else None
    own = project.own_folders if project else []
    extra = None
    if requirements:
        lines = await job_lines(context, files, requirements, install_env)
        extra = without_logins(context, lines, install_env)
        extra.versions.extend(await files.versions(lines, but=own))
        if follow_branches or (project and project.declared_in):
            extra.versions.extend(await commits_of(context, extra))
    if not (snapshot and project and project.declared_in):
        return extra
    key = ("packages", *sorted(install_env.items()), *(extra.key if extra else ()))
    resolver = Resolver(context, files, project, install_env)
    return await snapshot.derived.get(key, partial(resolver.resolve, extra))


async def job_lines(
    context: Context, files: LocalFiles, requirements: list[str], variables: dict[str, str]
) -> list[str]:
    """An editable package of the job's files would point to a folder that is gone afterwards."""
    written = lines_of("\n".join(requirements))
    if any(option_of(line)[0] == "--requirement" for line in written):

        async def read() -> list[str]:
            return await asyncio.to_thread(list, flattened(written, files.read))

        lines = await (with_contents(context, files.snapshot, read) if files.snapshot else read())
    else:
        lines = list(flattened(written, files.read))
    return [
        option_of(line)[1]
        if option_of(line)[0] == "--editable" and not (local_path(line) or "/").startswith("/")
        else line
        for line in (each if each in written else expanded(each, variables) for each in lines)
    ]


class Resolver:
    """Pins a project's packages, and those that a job adds."""

    def __init__(
        self, context: Context, files: LocalFiles, project: ProjectPackages, env: dict[str, str]
    ) -> None:
        self._context, self._files, self._project, self._install_env = context, files, project, env
        self._notes: list[str] = []

    async def resolve(self, extra: Requirements | None) -> Requirements:
        context, project, env = self._context, self._project, self._install_env
        python = await interpreter_within(context, project.requires_python)
        lines = [expanded(line, env) for line in project.lines]
        lines += [f"{index.option} {with_login(index, env)}" for index in project.other_indexes]
        options = [f"{index.option} {with_login(index, env)}" for index in project.indexes]
        options += options_in(lines)
        given = without_logins(context, lines, env | self._variables(options), quiet=True)
        inputs = [*project.inputs, *given.lines, *map(deciding_part, sorted(env.items()))]
        if project.is_locked:
            pins = await self._pinned(python, given, lambda uv: exported(uv, python.path, project))
        elif lock := project.other_lock:
            within = partial(
                compiled_within, lock, python=python.path, project=project, lines=given.lines
            )
            pins = await self._recorded(inputs, python, given, within)
        else:
            sources = (python.path, project, project.pyprojects, given.lines)
            pins = await self._recorded(inputs, python, given, lambda uv: compiled(uv, *sources))
        if extra:
            held, added = with_secrets(pins, given.lines), [*options, *extra.lines]

            async def add(uv: Uv) -> list[str]:
                uv.write(HELD, constraints_for(held, uv.folder))
                return await compiled(uv, python.path, project, [], [*added, f"-c {HELD}"])

            given = without_logins(
                context, [*lines, *extra.given], env | self._variables(added), quiet=True
            )
            inputs += [*pins, *extra.lines, *extra.versions]
            pins = list(dict.fromkeys([*pins, *await self._recorded(inputs, python, given, add)]))
            options += options_in(extra.lines)
        versions = [*self._in_snapshot([*pins, *options]), *(extra.versions if extra else ())]
        return replace(
            given,
            lines=[*options, *with_secrets(pins, given.lines)],
            given=[hashlib.sha256("\n".join(pins).encode()).hexdigest()],
            versions=versions,
            pinned=True,
            requires_python=project.requires_python,
            origin=f"from {' and '.join(project.declared_in)}{''.join(self._notes[:1])}",
        )

    def _in_snapshot(self, lines: list[str]) -> Iterator[str]:
        """Stands for the wheels and folders that these lines install."""
        assert self._files.snapshot
        for path in filter(None, map(local_path, lines)):
            yield from map(" ".join, self._files.snapshot.digests_at(path).items())

    def _variables(self, options: list[str]) -> dict[str, str]:
        """The project's own default index goes before the machine's. A snapshot has no tags."""
        defaults = [url for option, url in map(option_of, options) if option == "--index-url"]
        variables = {"UV_DEFAULT_INDEX": defaults[-1]} if defaults else {}
        for name in map(as_variable, self._project.own_names):
            variables[f"SETUPTOOLS_SCM_PRETEND_VERSION_FOR_{name}"] = "0"
        return variables

    async def _pinned(self, python: Interpreter, given: Requirements, pin: Pin) -> list[str]:
        async with self._files.copied() as folder:
            return await pin(Uv(self._context, folder, python, given.env))

    async def _recorded(
        self, inputs: list[str], python: Interpreter, given: Requirements, pin: Pin
    ) -> list[str]:
        """The first pins that any executor found for these inputs."""
        context = self._context
        key = hashlib.sha256(without_secrets("\n".join(inputs)).encode()).hexdigest()
        find = partial(self._pinned, python, given, pin)
        if context.machine.settings.share_environments:  # its api is new, and has no record

            async def keep(folder: Path) -> None:
                (folder / "pins").write_text("\n".join(await find()))

            kept = await built_once(context.machine, REQUIREMENTS, [owner_of(context), key], keep)
            return (kept / "pins").read_text().splitlines()
        if (record := await context.read_environment(key)) is None:
            context.submit_log.say("Choosing the packages' versions, for this and later runs.")
            record = await context.record_environment(key, await find())
        self._notes.append(f", in the versions recorded on {record.recorded_at:%Y-%m-%d}")
        return record.pins


def options_in(lines: list[str]) -> list[str]:
    return [line for line in lines if option_of(line)[0] in KEPT_OPTIONS]


def deciding_part(variable: tuple[str, str]) -> str:
    """A new password changes no package."""
    name, value = variable
    is_login = SECRET_NAME.search(name) or name.endswith(("_USERNAME", "_USER"))
    return name if is_login or name.startswith("GIT_CONFIG_") else f"{name}={value}"


def with_login(index: Index, env: dict[str, str]) -> str:
    """As uv finds the login of a named index, so that pip can use it too."""
    start = f"UV_INDEX_{as_variable(index.name)}"
    user, password = (
        quote(env.get(f"{start}_{part}", ""), "") for part in ("USERNAME", "PASSWORD")
    )
    if not (user or password):
        return index.url
    return re.sub(r"://(?:[^/]*@)?", lambda _: f"://{user}:{password}@", index.url, count=1)


def as_variable(name: str) -> str:
    return re.sub(r"[^A-Z0-9]", "_", name.upper())
