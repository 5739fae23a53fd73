"""Keeps the logins in requirements' URLs out of logs and off command lines."""

import base64
import re
from dataclasses import dataclass
from urllib.parse import unquote

from headrace.portability.credentials import in_requirement
from headrace_executor.runtime.context import Context

GIT_LOGIN = re.compile(
    r"git\+(?P<scheme>https?://)(?P<login>[^/?#\s]*)@(?P<repository>[^@?#\s]*)", re.IGNORECASE
)


@dataclass(frozen=True, slots=True)
class Requirements:
    lines: list[str]
    """The lines of a requirements file."""
    env: dict[str, str]
    """Environment variables for the installer alone."""
    key: list[str]
    """Names the environment. No two workspaces share one, since installing runs their code."""


def without_logins(context: Context, requirements: list[str]) -> Requirements:
    """An installer would hand a repository's login to git as an argument, so git gets a header."""
    given = sorted({requirement.strip() for requirement in requirements})
    headers: dict[str, str] = {}

    def without_login(url: re.Match[str]) -> str:
        user, _, password = url["login"].partition(":")
        basic = base64.b64encode(f"{unquote(user)}:{unquote(password)}".encode()).decode()
        headers[url["scheme"] + url["repository"]] = f"Authorization: Basic {basic}"
        return f"git+{url['scheme']}{url['repository']}"

    for line in given:
        secrets = [line[start:end] for _, (start, end) in in_requirement(line)]
        context.masker.add([*secrets, *map(unquote, secrets)])
    lines = [GIT_LOGIN.sub(without_login, line) for line in given]
    env = {"GIT_CONFIG_COUNT": str(len(headers))} if headers else {}
    for number, (repository, header) in enumerate(headers.items()):
        env[f"GIT_CONFIG_KEY_{number}"] = f"http.{repository}.extraHeader"
        env[f"GIT_CONFIG_VALUE_{number}"] = header
    context.submit_log.say(f"Requirements: {', '.join(given)}")
    return Requirements(lines, env, [context.work.scope.workspace_id, *given])
