"""The examples in the manual and the READMEs are ones that Headrace accepts.

A YAML block with a line `kind: …` is validated whole, together with the other such blocks of its
page. Any other is a list of jobs, or some keys of a job or a definition, unless the line
`<!-- not a definition -->` stands above it. The JSON Schema must accept the whole blocks, the jobs
and the files in examples/ too, or an editor would underline them.
"""

import re
import shlex
from functools import cache
from itertools import dropwhile, groupby

import pytest
from pydantic import ValidationError

from headrace.checks.validation import check
from headrace.definitions.catalog import Catalog, wanted
from headrace.definitions.jobs import JOB_TYPES
from headrace.definitions.kinds.registry import KINDS
from headrace.definitions.parsing.documents import CodeFile
from headrace.definitions.parsing.file_reader import read
from headrace.definitions.parsing.project_file import is_project_file, load_project
from headrace.portability.definition_files import load_all
from headrace_cli.main import SUMMARIES, Commands
from tests.support.json_schema import schema_problems
from tests.support.manual import DOCS, PAGES, ROOT, blocks, name_of

OTHER_YAML = "<!-- not a definition -->"
# Its workflow has a mistake on purpose. tests/integration/cli/test_examples.py runs it.
TUTORIAL = DOCS / "start/tutorial.md"
MODELS = [*KINDS.values(), *JOB_TYPES.values()]
EXAMPLES = sorted(ROOT.glob("examples/**/*.yaml"))
KIND = re.compile(r"(?m)^kind:")
PATH = re.compile(r"\bpath: ([\w./-]+)")
JOBS = re.compile(r"(#.*\n)*- ")
ASSIGNMENT = re.compile(r"\w+=")
SEPARATORS = ("|", "||", "&", "&&", ";", "<", ">", ">>")


def yaml_of(page, *, whole):
    return [
        block
        for block in blocks(page)
        if block.language == "yaml"
        and block.before != OTHER_YAML
        and bool(KIND.search(block.text)) is whole
    ]


def problems_of_definitions(page):
    texts = [("\n" * (block.line - 1) + block.text).encode() for block in yaml_of(page, whole=True)]
    projects = [load_project(text, page.name)[2] for text in texts if is_project_file(text)]
    files = [(text, page.name) for text in texts if not is_project_file(text)]
    # The files that a page's `path`s name are not there.
    code = {path: CodeFile(path, "from a") for path in PATH.findall(page.read_text("utf-8"))}
    loaded = load_all(files, code=[code] * len(files))
    named = wanted(loaded.documents)
    found = check(loaded.documents, Catalog(secrets=named.secrets, members=named.members))
    return [str(problem) for part in (*projects, loaded.problems, found) for problem in part]


def problems_under_the_schema(page):
    for block in [*yaml_of(page, whole=True), *yaml_of(page, whole=False)]:
        text = block.text
        if JOBS.match(text):
            text = f"kind: Workflow\nname: a\njobs:\n{text}"
        if KIND.search(text):
            yield from (f"{page.name}:{block.line}: {problem}" for problem in schema_problems(text))


def problems_of_fragments(page):
    for block in yaml_of(page, whole=False):
        text = block.text
        found = read(f"jobs:\n{text}" if JOBS.match(text) else text, page.name)
        problems = [problem.message for problem in found.problems]
        for root, _ in found.roots:
            problems += (p for key, value in root.data.items() for p in problems_of_key(key, value))
        yield from (f"{page.name}:{block.line}: {problem}" for problem in problems)


def problems_of_key(key, value):
    """Those under the model that fits it best. A fragment may leave out keys that are required."""
    owners = [
        model
        for model in MODELS
        if key in (field.alias or name for name, field in model.model_fields.items())
    ]
    unknown = [f"{key}: no model has this key. Is {OTHER_YAML} missing?"]
    return min((mistakes(model, key, value) for model in owners), key=len, default=unknown)


def mistakes(model, key, value):
    try:
        model.model_validate({key: value})
    except ValidationError as failure:
        return [
            f"{'.'.join(map(str, error['loc']))}: {error['msg']}"
            for error in failure.errors()
            if error["loc"] and error["type"] != "missing"
        ]
    return []


def problems_of_commands(page):
    for block in blocks(page):
        text = block.text.replace("\\\n", " ")
        typed = {"sh": text.splitlines(), "console": re.findall(r"(?m)^\$ (.*)", text)}
        for line in typed.get(block.language, ()):
            for words in commands_in(line):
                if problem := problem_of_command(words):
                    yield f"{page.name}:{block.line}: {line}: {problem}"


def commands_in(line):
    """The words after each `headrace`, without the brackets of a synopsis."""
    for part in [line, *re.findall(r"\$\((headrace [^()]*)\)", line)]:
        words = shlex.split(part, comments=True) if "headrace " in part else []
        for _, group in groupby(words, key=SEPARATORS.__contains__):
            program, *rest = [*dropwhile(ASSIGNMENT.match, group)] or [""]
            if program == "headrace" or program.endswith("bin/headrace"):
                yield [word.strip("[]…();") for word in rest]


@cache
def command_named(name):
    return Commands().get_command(None, name)


def problem_of_command(words):
    command, rest = None, iter(words)
    takes_value = {"-w": True, "--workspace": True, "--version": False}
    for word in rest:
        if word in ("-h", "--help", "--"):
            break
        if re.match("--?[a-z]", word):
            option, equals, _ = word.partition("=")
            if option not in takes_value:
                return f"there is no option {option}"
            if takes_value[option] and not equals:
                next(rest, None)
        elif verbs := (SUMMARIES if command is None else getattr(command, "commands", None)):
            if word in ("COMMAND", "VERB"):
                break
            if not set(choices := word.split("|")) <= set(verbs):
                return f"there is no command {word}"
            command = command_named(choices[-1]) if command is None else verbs[choices[-1]]
            takes_value = {
                name: not option.is_flag
                for option in command.params
                if option.param_type_name == "option"
                for name in (*option.opts, *option.secondary_opts)
            }
    return None


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_the_examples_of_a_page_are_accepted(page):
    problems = [*problems_of_fragments(page), *problems_of_commands(page)]
    problems += problems_under_the_schema(page)
    if page != TUTORIAL:
        problems += problems_of_definitions(page)
    assert not problems, "\n".join(problems)


@pytest.mark.parametrize("example", EXAMPLES, ids=name_of)
def test_the_json_schema_accepts_an_example(example):
    assert schema_problems(example.read_text(encoding="utf-8")) == []


@pytest.mark.parametrize(
    ("language", "text", "problem"),
    [
        ("yaml", "kind: Workflow\nname: a\njobs: [{name: b, type: workflow, workflow: c}]", '"c"'),
        ("yaml", "- {name: a, type: bash, scrpt: b}", "scrpt"),
        ("yaml", "- {name: a, type: sql, sql: b}", "the JSON Schema refuses $.jobs[0]"),
        ("yaml", "retry: {max: many}", "retry.max"),
        ("yaml", "replicas: 2", "no model has this key"),
        ("sh", "headrace trigger sales", "no command trigger"),
        ("sh", "cat key | headrace secret put key", "no command put"),
        ("sh", "headrace run sales \\\n  --date 2027-01-04", "no option --date"),
        ("sh", 'TOKEN="$(headrace token create ci --rol editor)"', "no option --rol"),
        ("console", "$ headrace runs --failed", "no option --failed"),
    ],
)
def test_a_wrong_example_is_found(tmp_path, language, text, problem):
    page = tmp_path / "page.md"
    page.write_text(f"```{language}\n{text}\n```\n")
    checks = (
        problems_of_definitions,
        problems_of_fragments,
        problems_under_the_schema,
        problems_of_commands,
    )
    assert problem in "".join(found for each in checks for found in each(page))
