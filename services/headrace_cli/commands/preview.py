"""`headrace preview`: which values will a run get?"""

import re
from typing import Annotated

from rich.text import Text
from typer import Argument, Exit, Option

from headrace_cli.client import Client, Json
from headrace_cli.errors import CommandError, Invalid
from headrace_cli.files import read_files
from headrace_cli.options import AsJson, Params, Workspace, params_of, time_of
from headrace_cli.screen import columns, show, styled
from headrace_cli.text import remark, say_json


def command(
    target: Annotated[
        str, Argument(metavar="WORKFLOW|FILE", help="A stored workflow, or those in a file.")
    ],
    params: Params = None,
    start: Annotated[
        str | None, Option("--from", metavar="TIME", help="The plan time. Default: now.")
    ] = None,
    count: Annotated[
        int, Option(metavar="N", min=1, max=100, help="At most this many coming runs.")
    ] = 10,
    draft: Annotated[bool, Option("--draft", help="Use drafts, where there are any.")] = False,
    as_json: AsJson = False,
    workspace: Workspace = None,
) -> None:
    """Nothing is saved or run. It exits with 1 if a value cannot be worked out."""
    client = Client(workspace)
    asked = {"params": params_of(params), "from": time_of(start), "count": count, "draft": draft}
    is_name = re.fullmatch(r"[\w-]+", target) and target != "-"
    try:
        items = [
            {"workflow": name, **item}
            for name, workflow in ({target: target} if is_name else workflows_in(target)).items()
            for item in client.post("preview", workflow=workflow, **asked)["items"]
        ]
    except Invalid as problems:
        raise CommandError(problems) from None
    if as_json:
        say_json({"items": items})
    for item in () if as_json else items:
        show(Text.assemble(styled(item["workflow"], "bold"), f"  plan time {item['plan_time']}"))
        show(*columns([(f"  {name}", value) for name, value in item["params"].items()]))
        show(*(styled(f"  error: {error}", "red") for error in item["errors"]))
    raise Exit(any(item["errors"] for item in items))


def workflows_in(path: str) -> dict[str, Json]:
    # Imported here, since a stored workflow needs no parser.
    from headrace.definitions.kinds import to_body
    from headrace.definitions.loading import load

    loaded = [load(file.data, file.name) for file in read_files([path])]
    if problems := [problem for each in loaded for problem in each.problems]:
        remark("\n".join(map(str, problems)))
        raise Exit(1)
    definitions = (document.definition for each in loaded for document in each.documents)
    if not (found := {each.name: to_body(each) for each in definitions if each.kind == "Workflow"}):
        raise CommandError(f"there is no workflow in {path}")
    return found
