"""Renders the pieces of SQL in a load job, each for the database that will read it."""

from headrace.definitions.fields import Language
from headrace.sqltext.dialect import Dialect
from headrace.sqltext.dialects import POSTGRES
from headrace.sqltext.statements import UnclosedError, split
from headrace.templates.render.substitution import in_field
from headrace_executor.errors import JobError
from headrace_executor.runtime.context import Context


class Verbatim(str):
    """Stands where a job has a template, but is data: a name that a database has given."""


def rendered(
    context: Context, key: str, template: str, language: Language, dialect: Dialect = POSTGRES
) -> str:
    if isinstance(template, Verbatim):
        return template
    with in_field(key, template):
        text = context.renderer.render(template, language, dialect)
    context.hide_rendered()
    return text


def sql_fragment(context: Context, key: str, template: str | None, dialect: Dialect) -> str | None:
    """One query or condition, without a closing semicolon. It goes into the submit log."""
    if template is None:
        return None
    text = rendered(context, key, template, Language.SQL, dialect)
    try:
        statements = split(text, dialect)
    except UnclosedError as error:
        raise JobError(f"{key}: {error}") from None
    if len(statements) != 1:
        why = "holds several statements, but takes one" if statements else "is empty"
        raise JobError(f"{key} {why}")
    context.submit_log.say(f"{key}: {context.shown(template, text, Language.SQL, dialect)}")
    return statements[0].text
