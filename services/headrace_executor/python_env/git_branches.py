"""Asks where the Git branches in a job's requirements are now, so that it runs no old code."""

import os
import re
from typing import NamedTuple

from headrace_executor.errors import JobError
from headrace_executor.output.results import StreamTail, last_lines
from headrace_executor.processes.lifecycle import Command
from headrace_executor.python_env.index_logins import Requirements
from headrace_executor.python_env.indexes import PROXIES
from headrace_executor.runtime.context import Context

GIT = re.compile(r"\bgit\+(?P<url>\w+://[^/\s]*/[^@#?\s;]*)(?:@(?P<ref>[^#?\s;]+))?")
COMMIT = re.compile(r"[0-9a-f]{40}")


class GitRef(NamedTuple):
    url: str
    name: str

    def command(self) -> list[str]:
        names = [self.name] if self.name == "HEAD" or self.name.startswith("refs/") else []
        names = names or [f"refs/heads/{self.name}", f"refs/tags/{self.name}"]
        return ["ls-remote", "--", self.url, *names]


def refs_in(lines: list[str]) -> list[GitRef]:
    """Those that may move."""
    found = (GitRef(each["url"], each["ref"] or "HEAD") for each in GIT.finditer("\n".join(lines)))
    return sorted({ref for ref in found if not COMMIT.fullmatch(ref.name)})


async def commits_of(context: Context, packages: Requirements) -> list[str]:
    """A tag is asked for once, and a branch at every attempt."""
    answers, known = [], context.machine.git_refs
    for ref in refs_in(packages.lines):
        key = context.work.scope.workspace_id, ref
        if (answer := known.get(key)) is None:
            answer = await ask(context, ref, packages.env)
            if "\trefs/tags/" in answer and "\trefs/heads/" not in answer:
                known[key] = answer
        answers.append(answer)
    return answers


async def ask(context: Context, ref: GitRef, env: dict[str, str]) -> str:
    processes, output = context.machine.processes, bytearray()
    stderr_tail = StreamTail(context.masker)
    proxies = {name: value for name, value in os.environ.items() if name.upper() in PROXIES}
    env = proxies | {"GIT_TERMINAL_PROMPT": "0"} | env
    async with processes.work_folders.empty() as folder:
        argv = [processes.user.program("git"), *ref.command()]
        command = Command(argv, folder, output.extend, stderr_tail.feed, context.retried, env)
        ended = await processes.run(command)
    if ended.status != 0:
        raise JobError(
            f'cannot tell which commit "{ref.name}" of {ref.url} is now: '
            f"{last_lines(stderr_tail.lines())}. A requirement that names a commit needs no asking"
        )
    return output.decode(errors="replace")
