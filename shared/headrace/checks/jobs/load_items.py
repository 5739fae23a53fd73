"""Finds `for_each` loads whose items would delete each other's rows."""

import json
from collections.abc import Iterator

from pydantic import JsonValue

from headrace.definitions.fields import Language
from headrace.definitions.jobs.job import Job
from headrace.definitions.jobs.load import LoadJob, deletes_rows
from headrace.definitions.kinds.workflow import Workflow
from headrace.definitions.kinds.workspace import VariableFormat
from headrace.definitions.problems import Fault, Path
from headrace.definitions.template_fields import is_plain, templates_of
from headrace.templates.errors import ExpressionError
from headrace.templates.expressions.parser import parse
from headrace.templates.expressions.syntax_tree import literal_name
from headrace.templates.parameter_layers import Declared
from headrace.templates.pieces import Reference, TemplateError
from headrace.templates.scanner import scan
from headrace.templates.scope import Layers

ADVICE = (
    'Give the target a "replace_where", "table" or "file" that depends on the item, such as '
    "\"region = '${item}'\""
)


def target_templates(job: LoadJob) -> list[tuple[str, Language]]:
    """The templates that decide which rows the load replaces."""
    return [(text, language) for _, text, language in templates_of(job.target)]


def same_target(first: int, second: int) -> str:
    items = f"its items {first + 1} and {second + 1}"
    return f"has the same target for {items}, so only one's rows would be kept"


def item_clash(job: LoadJob, variable_format: VariableFormat) -> Fault | None:
    """For a load that deletes rows, and runs for each item."""
    target, templates = job.target, target_templates(job)
    shared = "replace_where" if target.replace_where else "file" if target.file else None
    key: Path = ("target", shared) if shared else ("mode",)
    try:
        read = {n for text, lang in templates for n in _reads(text, lang, variable_format)}
    except (ExpressionError, TemplateError):
        return None  # it fails by itself, and is reported as that
    if not read:
        what = f'the same "{shared}"' if shared else '"mode: overwrite"'
        return key, f"has {what} for each item, so only one item's rows would be kept", ADVICE
    if isinstance(job.for_each, list) and "item" not in read:
        return _equal_items(job.for_each, sorted(name.partition(".")[2] for name in read))
    return None


def file_clash(job: LoadJob, variable_format: VariableFormat) -> Fault | None:
    """For a load of many tables into files."""
    try:
        if job.target.file is None or any(_reads(job.target.file, Language.FILE, variable_format)):
            return None
    except (ExpressionError, TemplateError):
        return None
    advice = "Put the table's name in it, as in out/${item}.parquet"
    return ("target", "file"), 'copies many tables, but has one "file" for all of them', advice


def child_clash(job: Job, child: Workflow) -> str | None:
    """Why the items of a `workflow` job would overwrite each other in the child, if they would.

    One item at a time may use a table for staging, if a later job takes the rows on.
    """
    followed = {name for each in child.jobs for name in each.after}
    for load in child.jobs:
        if not deletes_rows(load) or load.if_ is not None:
            continue
        is_staging = job.max_parallel == 1 and load.name in followed
        if not is_staging and all(is_plain(text) for text, _ in target_templates(load)):
            target = load.target.table or load.target.file
            return (
                f'its job "{load.name}" replaces the same rows of {target} for each item, so only '
                'one item\'s rows would be kept. Give that target a "replace_where", "table" or '
                '"file" that depends on a parameter'
            )
    return None


def _equal_items(items: list[JsonValue], keys: list[str]) -> Fault | None:
    """Finds two items that are equal in every key that the target reads."""
    firsts: dict[str, int] = {}
    for index, item in enumerate(items):
        if isinstance(item, dict):
            first = firsts.setdefault(json.dumps([item.get(key) for key in keys]), index)
            if first != index:
                return ("for_each", index), same_target(first, index), ADVICE
    return None


def _reads(text: str, language: Language, variable_format: VariableFormat) -> Iterator[str]:
    """`item`, or `item.KEY`. A parameter's value never sees the item."""
    declared = Declared(Layers(), in_loop=True)
    pieces = scan(text, language, declared, variable_format)
    references = [piece for piece in pieces if isinstance(piece, Reference)]
    if references and language is Language.SQL:
        from headrace.templates.quoting.assembly import live  # slow to load

        references = live(pieces, language)
    for reference in references:
        parsed = parse(reference.source, variable_format, False)
        names = [name for variable in parsed.variables for name in variable.names]
        for call in parsed.reads:
            if call.function.reads == "loop":
                names.append("item")
            elif call.function.reads == "parameter":
                names.append(literal_name(call) or "item")
        yield from filter(declared.is_item, names)
