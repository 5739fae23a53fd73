"""The command's entry point. It imports only the module of the command that was typed."""

import inspect
import os
import signal
import sys
from difflib import get_close_matches
from importlib import import_module
from typing import Annotated, Any

from typer import Exit, Option, Typer
from typer.core import TyperGroup
from typer.main import get_command

from headrace_cli.errors import CommandError, Misuse
from headrace_cli.text import remark

SECTIONS = {
    "Start Headrace": {
        "up": "Run the whole system on this machine.",
        "serve": "Run one service.",
    },
}
SUMMARIES = {name: summary for section in SECTIONS.values() for name, summary in section.items()}


class Commands(TyperGroup):
    """Typer keeps its types of context, command and formatter private, hence `Any`."""

    def list_commands(self, ctx: Any) -> list[str]:
        return list(SUMMARIES)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in SUMMARIES:
            near = get_close_matches(cmd_name, SUMMARIES, 1)
            advice = f'Did you mean "{near[0]}"?' if near else "`headrace --help` lists them."
            raise Misuse(f'There is no command "{cmd_name}". {advice}')
        found = import_module(f"headrace_cli.commands.{cmd_name}").command
        app, summary = Typer(add_completion=False, rich_markup_mode=None), SUMMARIES[cmd_name]
        if isinstance(found, Typer):
            app.add_typer(found, name=cmd_name, help=summary, no_args_is_help=True)
            return get_command(app).commands[cmd_name]  # type: ignore[attr-defined]
        app.command(cmd_name, help=f"{summary}\n\n{inspect.getdoc(found) or ''}")(found)
        return get_command(app)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, SUMMARIES))
        for title, section in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(width), text) for name, text in section.items()])

    def invoke(self, ctx: Any) -> None:
        try:
            super().invoke(ctx)
        except CommandError as error:
            remark(error)
            raise Exit(error.status) from None
        except BrokenPipeError:
            # Python would try the pipe once more as it exits, and complain.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            raise Exit(128 + signal.SIGPIPE) from None


def show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"headrace {version('headrace')}")
        raise Exit


def headrace(
    workspace: Annotated[
        str | None,
        Option("--workspace", "-w", metavar="NAME", help="Also after any command that uses one."),
    ] = None,
    version: Annotated[
        bool, Option("--version", callback=show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Headrace runs a data team's jobs.

    Commands go to HEADRACE_URL with HEADRACE_TOKEN, else to the stack that `headrace up` runs here.
    """
    if workspace is not None:
        os.environ["HEADRACE_WORKSPACE"] = workspace


def main() -> None:
    app = Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
    settings = {"help_option_names": ["--help", "-h"]}
    app.callback(cls=Commands, no_args_is_help=True, context_settings=settings)(headrace)
    app(prog_name="headrace")
