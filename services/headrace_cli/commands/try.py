"""`headrace try`: run a workflow from the working tree, on a stack that is then thrown away."""

from contextlib import suppress
from typing import Annotated

from typer import Argument, Exit, Option

from headrace_cli.options import AsJson, Params, Values, Workflow, params_of, time_of
from headrace_cli.terminal.text import remark
from headrace_stack.throwaway import ThrowawayStack

INTERRUPTED = 130


def command(
    path: Annotated[str, Argument(metavar="PATH", help="A project, a folder or a file.")],
    workflow: Workflow,
    params: Params = None,
    values: Values = None,
    secrets: Annotated[
        list[str] | None,
        Option("--secret", metavar="NAME[=VALUE]", help="Default: the variable NAME. Repeatable."),
    ] = None,
    plan_time: Annotated[str | None, Option(metavar="TIME", help="Default: now.")] = None,
    only: Annotated[
        list[str] | None, Option(metavar="JOB", help="Run this job alone. Repeat it for more.")
    ] = None,
    logs: Annotated[bool, Option("--logs", help="Print what each job wrote.")] = False,
    keep: Annotated[
        bool, Option("--keep", help="Keep the stack and its console until Ctrl-C.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """It needs no server, and reaches none of yours. Its jobs are real, so swap their connections
    with --values. Nothing starts by itself, and no alert is sent. It exits with 1 unless the run
    succeeds."""
    body = {"params": params_of(params), "plan_time": time_of(plan_time), "only": only}
    with suppress(KeyboardInterrupt), ThrowawayStack() as stack:
        from headrace_cli.runs.trial import Trial  # it loads while the stack starts

        trial = Trial(stack, path, workflow, values, secrets or [], is_kept=keep)
        succeeded = trial.run(body, logs=logs, as_json=as_json)
        if keep:
            trial.stay()
        raise Exit(not succeeded)
    remark("Stopped. Nothing of the stack is left.")
    raise Exit(INTERRUPTED)
