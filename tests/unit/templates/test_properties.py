"""What holds for any template, on seeded random ones."""

from random import Random

import pytest

from headrace.definitions.fields import Language
from headrace.templates.analysis.linter import lint
from headrace.templates.analysis.scope_needs import needs
from headrace.templates.functions import catalog
from headrace.templates.functions.methods import METHODS
from headrace.templates.pieces import TemplateError
from headrace.templates.render.renderer import Renderer
from headrace.templates.render.run_input import check_input, shown_params
from headrace.templates.scope import Layers, Loop, Response
from tests.unit.templates.scopes import in_job, queried, returned, scope

NAMES = ["a", "b", "c", "dlf.a", "dd"]
VALUES = [
    *("0", "1", "-1", "2.5", "9" * 30, "null", "true", "''", "'1'", "'yyyy'", "'(.)'", "'$.k'"),
    *("'[[1]]'", "'\ud800'", "'(\\C)'", "'é'", "now()", "JSONUtil.parse('{\"k\":[1e5]}')"),
    *("key", "key", "Loop.dataArray", "add_month(now(), -24278)", *catalog.PROPERTIES),
]
READS = [
    *("a", "b", "${c}", "${dlf.a}", "'${dlf.b}'", "${dd}", "${item}", "Loop.dataArray"),
    *("Job.getParam('b')", "Env.get('c')", "Job.getParam(concat('c'))", "${jobs.one.output}"),
    *("Job.getNodeOutput('q')", "Job.getNodeRows(concat('q'))", "${qing.q.result_data}"),
    *("Job.getNodeStatus('one')", "Job.getNodeStatus(concat('one'))", "1", "2"),
]
SCRAPS = [*"#{}[]$'\"\\().,?:- \n", "#{", "${", "$[", "#[[", "]]", "$${", "yy", "a", "Job."]
OPERATORS = ["+", "-", "*", "/", "%", "<", "==", "&&", "||"]


def expression(random, depth=2):
    if not depth or random.random() < 0.2:
        return random.choice(VALUES)
    parts = [expression(random, random.randrange(depth)) for _ in range(4)]
    arguments = ", ".join(parts[: random.choice([0, 1, 1, 2, 2, 2, 3, 3, 4])])
    return random.choice(
        [
            *[f"{random.choice(catalog.CALLABLE)}({arguments})"] * 4,
            f"({parts[3]}).{random.choice(list(METHODS))}({arguments})",
            f"({parts[0]} {random.choice(OPERATORS)} {parts[1]})",
            f"{random.choice(['-', '!', 'empty '])}{parts[0]}",
            f"{parts[0]}[{parts[1]}]",
        ]
    )


def reading(random):
    first, second = random.choices(READS, k=2)
    names = [*NAMES, "secret.s", "secret.t"]
    plain = f"${{{random.choice(names)}}}"
    return random.choice(
        [plain, plain, f"#{{concat({first}, {second})}}", f"{first} * 2", "5", "6"]
    )


def random_scope(random):
    def declarations():
        return {
            name: {"value": reading(random), "type": random.choice(["text"] * 5 + ["number"])}
            for name in random.sample(NAMES, 3)
        }

    return in_job(
        input=dict.fromkeys(random.sample(NAMES, 2), "3"),
        job={random.choice(NAMES): reading(random)},
        **{layer: declarations() for layer in ("workflow", "workspace", "script")},
        variable_format=random.choice(["${}", "${}", "${dlf.}"]),
        secrets={"s": "11", "t": "12"},
        jobs={"one": returned("1"), "q": queried([["a", 1]])},
        loop=Loop(item=4, index=0, outside=True, items=[4]),
    )


def trimmed(full, needed):
    params = {
        layer: {name: value for name, value in values.items() if name in needed.params}
        for layer, values in full.params
    }
    jobs = {
        name: job
        if needed.any_table or name in needed.tables
        else job.model_copy(update={"table": None})
        for name, job in full.jobs.items()
        if needed.any_job or name in needed.jobs
    }
    secrets = {name: full.secrets[name] for name in needed.secrets}
    loop = full.loop if needed.loop_items else full.loop.model_copy(update={"items": None})
    changes = {"params": Layers(**params), "jobs": jobs, "secrets": secrets, "loop": loop}
    return full.model_copy(update=changes)


def outcome(within, template, language):
    try:
        return True, Renderer(within).render(template, language)
    except TemplateError as error:
        assert 0 <= error.offset <= len(template)
        return False, str(error).partition(". Did you mean")[0]


@pytest.mark.parametrize("seed", range(3))
def test_a_scope_trimmed_to_its_needs_renders_the_same(seed):
    random, rendered = Random(seed), 0
    for _ in range(500):
        full, language = random_scope(random), random.choice([Language.TEXT, Language.BASH])
        template = f'echo "{reading(random)} {reading(random)}"'
        needed = needs([(template, language)], full.params, full.variable_format)
        result = outcome(full, template, language)
        assert outcome(trimmed(full, needed), template, language) == result, template
        rendered += result[0]
    assert rendered > 200


@pytest.mark.parametrize("seed", range(3))
def test_any_expression_gives_text_or_a_template_error_that_keeps_secrets(seed):
    random, rendered = Random(seed), 0
    within = in_job(
        timezone="Asia/Shanghai",
        workflow={"key": {"value": "s3cr3t", "masked": True}},
        loop=Loop(item={"k": 0.1}, index=0, outside=True, items=[1, [None], "x"]),
        response=Response(status=200, text="[1]"),
    )
    for _ in range(3000):
        template = f"#{{{expression(random)}}}"
        succeeded, message = outcome(within, template, Language.TEXT)
        assert succeeded or "s3cr3t" not in message.lower(), template
        rendered += succeeded
    assert rendered > 500


@pytest.mark.parametrize("seed", range(3))
def test_any_text_is_handled_and_what_lints_badly_never_renders(seed):
    random = Random(seed)
    for _ in range(1000):
        template = "".join(random.choices(SCRAPS, k=random.randrange(12)))
        kind = random.choice(["text", "number"])
        within = scope(workflow={"a": "1", "case": {"value": template, "type": kind}})
        found = lint(template, Language.TEXT, within.params, "${}")
        needs([("${case}", Language.TEXT)], within.params, "${}")
        texts, errors = shown_params(within)
        assert check_input(within.params) == []
        assert ("case" in texts) != bool(errors), template
        if found.errors or found.unknown:
            assert not outcome(within, template, Language.TEXT)[0], template
