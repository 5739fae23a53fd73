"""Runs a script in its image, with the executor's podman or docker."""

import posixpath
import shlex
from contextlib import AbstractAsyncContextManager
from pathlib import Path

from headrace.definitions.jobs.job import ProcessJob
from headrace_executor.errors import JobError
from headrace_executor.images.container import ImageContainer, remove_container
from headrace_executor.images.engine import ImageEngine
from headrace_executor.images.lookup import image_id
from headrace_executor.images.options import fixed_options, limit_options, user_option
from headrace_executor.images.start_files import COMMAND, WORK, start_files
from headrace_executor.processes.image_containers import note_container
from headrace_executor.processes.lifecycle import Exit
from headrace_executor.processes.pipes import OutputHandler
from headrace_executor.python_env.index_logins import without_logins
from headrace_executor.python_env.local_files import LocalFiles
from headrace_executor.python_env.packages import job_lines, project_of
from headrace_executor.python_env.requirement_lines import option_of
from headrace_executor.runtime.context import Context
from headrace_executor.runtime.snapshot_fetcher import snapshot_of
from headrace_executor.scripts.launch import Launch
from headrace_executor.scripts.prepare import working_folder


class InImage:
    def __init__(self, context: Context, job: ProcessJob) -> None:
        """`job` is rendered."""
        self._context, self._job = context, job

    def folder(self, launch: Launch) -> AbstractAsyncContextManager[Path]:
        return working_folder(self._context, launch)

    async def run(
        self, launch: Launch, folder: Path, stdout: OutputHandler, stderr: OutputHandler
    ) -> Exit:
        context, job, machine = self._context, self._job, self._context.machine
        user, folders, name = (
            machine.processes.user,
            machine.processes.work_folders,
            context.work.name,
        )
        with folders.for_executor() as private:
            (start := private / "start").mkdir()  # only the container gets past `private`
            engine = ImageEngine(machine, retried=context.retried)
            can = await engine.capabilities()
            options = fixed_options(can, folder, start, machine.settings.image_network)
            options += [user_option(can, user.uid, user.gid)]
            options += limit_options(can, job.cpu, job.memory)
            for earlier in context.work.supersedes:
                await remove_container(engine, earlier)
            image = await image_id(engine, can, job.image or "", context.submit_log.say)
            context.submit_log.say(
                f"In the image {job.image} ({image[:12]}), with {can.name} {can.version}."
            )
            for file, text in (await files_for(context, launch, folder, WORK)).items():
                (start / file).write_bytes(text.encode())
            note = note_container(folders.root, name, retried=context.retried)
            container = ImageContainer(
                engine, name, note, machine.settings.stop_grace.total_seconds()
            )
            ended = await container.run([*options, image, *COMMAND[1:]], stdout, stderr)
        if ended.out_of_memory:
            raise JobError(out_of_memory(job.memory))
        return Exit(ended.status, leftovers=0)


async def files_for(context: Context, launch: Launch, folder: Path, work: str) -> dict[str, str]:
    """The files that start it in an image, which sees its working folder as `work`."""
    snapshot, packages = await snapshot_of(context), None
    if launch.requirements:
        files = LocalFiles(context, snapshot, folder, launch.texts)
        lines = await job_lines(context, files, launch.requirements, launch.install_env)
        lines = [from_folder(work, line) for line in lines]
        packages = without_logins(context, lines, launch.install_env)
    elif snapshot and (declared := (await project_of(context, snapshot)).declared_in):
        context.submit_log.say(
            f"The packages of {' and '.join(declared)} are not installed: it gets the image's own."
        )
    given = (launch.argv("", "")[1:], launch.env, launch.stdin, packages, launch.search_paths)
    return start_files(launch.language.value, *given, work)


def from_folder(work: str, line: str) -> str:
    """pip would look for these beside its list, which is not in the working folder."""
    option, path = option_of(line)
    is_relative = option in ("--constraint", "--find-links") and "://" not in path
    return f"{option} {shlex.quote(posixpath.join(work, path))}" if is_relative else line


def out_of_memory(limit: str | None) -> str:
    if limit:
        return f'out of memory: the script needs more than its "memory" of {limit}'
    return "out of memory: the executor's machine had none left, and Linux killed the script"
