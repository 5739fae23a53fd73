"""What an installer is given, with the logins in URLs kept out of logs and off command lines."""

import base64
import re
from dataclasses import dataclass, field
from urllib.parse import unquote

from headrace.portability.credentials import in_requirement
from headrace_executor.runtime.context import Context

GIT_LOGIN = re.compile(
    r"git\+(?P<scheme>https?://)(?P<login>[^/?#\s]*)@(?P<repository>[^@?#\s]*)", re.IGNORECASE
)
INSTALLED_FROM_FILE = re.compile(r" @ file://\S*/")


@dataclass(frozen=True, slots=True)
class Requirements:
    lines: list[str]
    """The lines of a requirements file."""
    env: dict[str, str]
    """Environment variables for the installer alone."""
    owner: str
    given: list[str]
    """Stands for the lines, as they were asked for."""
    secrets: list[str]
    versions: list[str] = field(default_factory=list)
    """Stands for the contents of the files and branches that they name."""
    pinned: bool = False
    """They name every package, each with its version."""
    requires_python: list[str] = field(default_factory=list)
    origin: str = ""

    @property
    def key(self) -> list[str]:
        """Names the environment."""
        variables = (f"{name}={value}" for name, value in sorted(self.env.items()))
        return [self.owner, *self.given, *variables, *self.versions]

    def described(self, frozen: str) -> str:
        """`frozen` is what `pip freeze` printed."""
        listed = ", ".join(INSTALLED_FROM_FILE.sub(" from ", frozen).splitlines()) or "none"
        return f"Packages{self.origin and ' '}{self.origin}: {listed}"


def owner_of(context: Context) -> str:
    """No two workspaces share an environment, since installing runs their code."""
    is_shared = context.machine.settings.share_environments
    return "shared" if is_shared else context.work.scope.workspace_id


def without_logins(
    context: Context,
    requirements: list[str],
    install_env: dict[str, str] | None = None,
    *,
    quiet: bool = False,
) -> Requirements:
    """An installer would hand a repository's login to git as an argument, so git gets a header."""
    stripped = dict.fromkeys(requirement.strip() for requirement in requirements)
    # The order of options matters, and that of packages does not.
    given = sorted(stripped, key=lambda line: "" if line.startswith("-") else line)
    headers: dict[str, str] = {}

    def without_login(url: re.Match[str]) -> str:
        user, _, password = url["login"].partition(":")
        basic = base64.b64encode(f"{unquote(user)}:{unquote(password)}".encode()).decode()
        headers[url["scheme"] + url["repository"]] = f"Authorization: Basic {basic}"
        return f"git+{url['scheme']}{url['repository']}"

    secrets = [line[start:end] for line in given for _, (start, end) in in_requirement(line)]
    secrets += map(unquote, list(secrets))
    context.masker.add(secrets)
    lines = [GIT_LOGIN.sub(without_login, line) for line in given]
    env = dict(install_env or {})
    count = env.get("GIT_CONFIG_COUNT", "")
    for number, (url, header) in enumerate(headers.items(), int(count) if count.isdecimal() else 0):
        env["GIT_CONFIG_COUNT"] = str(number + 1)
        env[f"GIT_CONFIG_KEY_{number}"] = f"http.{url}.extraHeader"
        env[f"GIT_CONFIG_VALUE_{number}"] = header
    if not quiet:
        context.submit_log.say(f"Requirements: {', '.join(given)}")
    return Requirements(lines, env, owner_of(context), given, secrets)
