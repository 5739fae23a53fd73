"""Has uv name the exact version of each package, for any platform. The result holds no secret."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path

from headrace_executor.errors import JobError
from headrace_executor.python_env.other_locks import OtherLock
from headrace_executor.python_env.project import ProjectPackages
from headrace_executor.python_env.requirement_lines import (
    URL,
    lines_of,
    local_path,
    option_of,
    without_secrets,
)
from headrace_executor.python_env.uv import Uv, UvFailed

PLAIN = ("--no-header", "--no-annotate")
HASH = re.compile(r"\s+--hash=\S+")
HELD = ".headrace/project-packages.txt"
LOCKED, COMMITS = ".headrace/locked-versions.txt", ".headrace/locked-commits.txt"
STALE = "uv.lock does not match pyproject.toml. Run `uv lock`, and apply again"


async def exported(uv: Uv, python: Path, project: ProjectPackages) -> list[str]:
    """uv takes a lock for stale if it was made with another index than is set. So this machine's
    settings are left out at first: they may name a mirror."""
    export = ["export", "--locked", "--all-packages", "--no-default-groups", *PLAIN]
    export += ["--python", str(python)]
    try:
        offline = () if project.has_dynamic_needs else ("--offline",)
        text = await uv.run(*export, *offline, as_project_alone=True, quiet=True)
    except UvFailed:
        try:
            text = await uv.run(*export, *uv.index_options)
        except UvFailed as error:
            if "needs to be updated" in error.reason:
                raise JobError(STALE) from None
            raise JobError(f"{STALE}. Checking it gave: {error.reason}") from None
    return pins_in(text, uv.folder, project.own_folders, [])


async def compiled(
    uv: Uv, python: Path, project: ProjectPackages, files: list[str], lines: list[str], *more: str
) -> list[str]:
    options = ("--universal", "--generate-hashes", *PLAIN, "--python", str(python), *more)
    if not (sources := [*files, *(["-"] if lines else [])]):
        return []
    text = await uv.run("pip", "compile", *options, *uv.index_options, *sources, stdin=lines)
    return pins_in(text, uv.folder, project.own_folders, lines)


async def compiled_within(
    lock: OtherLock, uv: Uv, python: Path, project: ProjectPackages, lines: list[str]
) -> list[str]:
    """With its version fixed, a package may come from any of the project's indexes."""
    uv.write(LOCKED, lock.constraints)
    uv.write(COMMITS, lock.commits)
    more = ("--overrides", COMMITS, "--index-strategy", "unsafe-first-match")
    try:
        pins = await compiled(
            uv, python, project, project.pyprojects, [*lines, f"-c {LOCKED}"], *more
        )
    except UvFailed as error:
        raise JobError(f"cannot install the versions in {lock.file}: {error.reason}") from None
    lock.require_all(pins)
    return pins


def constraints_for(pins: list[str], folder: Path) -> Iterator[str]:
    """Holds the project's packages as they are, while a job's own are chosen."""
    for line in (HASH.sub("", pin) for pin in pins):
        if (path := local_path(line)) is None:
            yield line
        elif path.endswith(".whl"):
            yield f"{Path(path).name.partition('-')[0]} @ {(folder / path).as_uri()}"


def pins_in(text: str, folder: Path, own: Collection[str], given: list[str]) -> list[str]:
    """Local paths start from the working folder, and the `given` URLs lose their logins."""
    urls = {without_secrets(url[0]) for line in given for url in URL.finditer(line)}
    pins = []
    for written in lines_of(text.replace(folder.as_uri(), "file:.")):
        line = " ".join(written.split())
        if option_of(line)[0] not in ("", "--editable"):
            continue
        if (path := local_path(line)) is None:
            pins.append(URL.sub(lambda url: bare_among(url[0], urls), line))
        elif path not in own:
            marker = HASH.sub("", line).partition(" ;")[2]
            start = "" if path.startswith("/") else "./"
            pins.append(f"{start}{path}" + (f" ;{marker}" if marker else ""))
    return pins


def bare_among(url: str, urls: Collection[str]) -> str:
    return bare if (bare := without_secrets(url)) in urls else url


def with_secrets(pins: list[str], given: list[str]) -> list[str]:
    urls = {without_secrets(url[0]): url[0] for line in given for url in URL.finditer(line)}
    return [URL.sub(lambda url: urls.get(url[0], url[0]), pin) for pin in pins]
