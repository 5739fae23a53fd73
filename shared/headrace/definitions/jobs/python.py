"""The `python` job."""

import re
from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, JsonValue

from headrace.definitions.checker_protocol import Checker
from headrace.definitions.fields import NAME, Language, Text, Texts
from headrace.definitions.hints import Hint
from headrace.definitions.jobs.job import ProcessJob
from headrace.definitions.problems import Path, quoted
from headrace.definitions.template_fields import is_plain
from headrace.definitions.unquoted import as_arguments

TABLE = re.compile(rf"\$\{{jobs\.({NAME.pattern})\.table\}}")


def valid_call(call: str) -> str:
    if not is_plain(call):
        raise ValueError('is no template. Name one function, and pass it values in "with"')
    module, _, function = call.partition(":")
    if module.endswith(".py") or not all(map(str.isidentifier, f"{module}.{function}".split("."))):
        raise ValueError("must be a module and a function in it, such as shop.extract:orders")
    return call


def valid_argument_name(name: str) -> str:
    if not name.isidentifier():
        raise ValueError("must be the name of a parameter of the function")
    return name


ArgumentName = Annotated[str, AfterValidator(valid_argument_name)]


class PythonJob(ProcessJob):
    """Runs a Python script and returns the last line that it prints, or calls a function and
    returns its result."""

    script_language = "python"

    type: Literal["python"]
    script: Annotated[Text | None, Language.PYTHON, Hint.MAIN] = None
    """The code. Leave it out if you set `path`, `call` or `use`."""
    call: Annotated[Annotated[Text, AfterValidator(valid_call)] | None, Hint.MAIN] = None
    """A [function to call](calls.md) in place of a script: `package.module:function`."""
    with_: Annotated[
        dict[ArgumentName, JsonValue], BeforeValidator(as_arguments), Language.JSON
    ] = Field(default={}, alias="with")
    """The function's arguments, by name. A value that is one whole reference keeps its type, and
    `${jobs.NAME.table}` passes that job's table."""
    requirements: Annotated[Texts, Language.REQUIREMENT, Hint.MAIN] = []
    """Packages to install first, as lines of a requirements file. They can name the job's files.
    A login in a URL is stored as a secret."""

    @property
    def may_return_table(self) -> bool:
        return self.call is not None

    @property
    def passed_tables(self) -> dict[Path, str]:
        return dict(tables_in(self.with_, ("with",)))

    def check(self, checker: Checker) -> None:
        super().check(checker)
        if self.with_ and self.call is None and checker.was_read("call"):
            advice = 'A script takes "args" and "env"'
            checker.refuse(("with",), 'has "with" but no "call"', advice)
        for key, job in self.passed_tables.items():
            checker.require_table_of(key, job, "reads the table of", of_items=True)

    def check_code(self, checker: Checker) -> None:
        if self.call is None:
            if checker.was_read("call"):
                super().check_code(checker)
            return
        given = (each for each in ("path", "script", "use") if getattr(self, each) is not None)
        if key := next(given, None):
            checker.refuse((key,), f'has both "call" and {quoted(key)}', "Keep one of them")


def tables_in(value: object, at: Path) -> Iterator[tuple[Path, str]]:
    if isinstance(value, str) and (reference := TABLE.fullmatch(value)):
        yield at, reference[1]
    elif isinstance(value, list | dict):
        for step, member in value.items() if isinstance(value, dict) else enumerate(value):
            yield from tables_in(member, (*at, step))
