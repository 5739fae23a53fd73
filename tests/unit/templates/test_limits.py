import pytest

from headrace.templates.render.run_input import shown_params
from tests.unit.templates.scopes import failure, given, queried, scope, text

MILLION = "StringUtil.repeat('a', 1000000)"


def chain(length, link="${{p{}}}", first="1"):
    return {"p0": first, **{f"p{n + 1}": link.format(n) for n in range(length - 1)}}


@pytest.mark.parametrize(
    ("opener", "closer"),
    [("(", ")"), ("concat(", ")"), ("--", ""), ("true ? ", " : 0"), ("0 + 1 * (", ")")],
)
def test_expressions_nest_64_deep_and_no_deeper(opener, closer):
    depth = 32 if opener == "--" else 64
    assert text(f"#{{{opener * depth}1{closer * depth}}}") == "1"
    for deeper in (depth + 1, 10_000):
        assert "more than 64 deep" in str(failure(f"#{{{opener * deeper}1{closer * deeper}}}"))


def test_json_nests_64_deep_and_no_deeper():
    template = "#{JSONUtil.parse(j)}"
    assert text(template, **given(j="[" * 64 + "]" * 64)) == "[" * 64 + "]" * 64
    for depth in (65, 100_000):
        assert "more than 64 deep" in str(failure(template, **given(j="[" * depth + "]" * depth)))


def test_parameters_nest_64_deep_and_no_deeper_in_any_order():
    assert text("${p63}", workflow=chain(64, "#{{concat(${{p{}}})}}")) == "1"
    assert "more than 64 deep" in str(failure("${p64}", workflow=chain(65)))
    assert "more than 64 deep" in str(failure("${p30}${p64}", workflow=chain(65)))


def test_deep_expressions_in_deep_parameters_are_an_error_not_a_crash():
    link = "#{{" + "concat(" * 60 + "p{}" + ")" * 60 + "}}"
    assert "deep" in str(failure("${p59}", workflow=chain(60, link)))


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("1" + "+1" * 5000, "5001"),
        ("true" + " && true" * 5000, "true"),
        ("false ? 0 : " * 5000 + "1", "1"),
        ("'a'" + ".trim()" * 5000, "a"),
    ],
    ids=range(4),
)
def test_a_long_chain_is_not_nesting(expression, expected):
    assert text(f"#{{{expression}}}") == expected


@pytest.mark.parametrize(
    "template",
    [
        f"#{{StringUtil.repeat('ab', 1{'0' * 30})}}",
        f"#{{StringUtil.leftPad('a', 1{'0' * 30})}}",
        f"#{{{MILLION} + 'a'}}",
        f"#{{{MILLION}.concat('a')}}",
        f"#{{{MILLION}.replace('', {MILLION})}}",
        f"#{{StringUtil.replace({MILLION}, 'a', {MILLION})}}",
        f"#{{StringUtil.join(StringUtil.split('a b c'), {MILLION})}}",
        f"#{{JSONUtil.toString({MILLION})}}",
        "#{StringUtil.repeat('ß', 600000).toUpperCase()}",
        f"#{{{MILLION}}}!",
    ],
)
def test_a_string_beyond_a_million_characters_is_refused(template):
    assert "longer than 1,000,000" in str(failure(template))


def test_a_string_of_a_million_characters_is_allowed():
    assert text(f"#{{{MILLION}}}") == "a" * 1_000_000


def test_a_table_too_long_for_text_is_refused_but_its_cells_can_be_read():
    jobs = {"q": queried([["a" * 1000, 1]] * 2000)}
    assert "longer than" in str(failure("#{Job.getNodeOutput('q')}", jobs=jobs))
    assert text("#{Job.getNodeRows('q')[1999][1]}", jobs=jobs) == "1"


@pytest.mark.parametrize("first", ["ab", "$instance_id"])
def test_parameters_that_double_are_refused(first):
    _, [error] = shown_params(scope(workflow=chain(60, "${{p{0}}}${{p{0}}}", first)))
    assert "longer than" in error


def test_a_parameter_is_worked_out_once():
    assert text("${p59}", workflow=chain(60, "${{p{0}}}${{p{0}}}", first="")) == ""


@pytest.mark.parametrize(
    "expression",
    [
        "9" * 1001,
        "9" * 600 + "*" + "9" * 600,
        f"1/{'9' * 600}/{'9' * 600}",
        "JSONUtil.parse('1e999999999')",
        "JSONUtil.parse('[1e-999999999]')",
        "JSONUtil.parse('1e99999999999999999999999')",
        "JSONUtil.parse(StringUtil.repeat('9', 9000))",
    ],
    ids=range(7),
)
def test_a_huge_or_tiny_number_is_refused(expression):
    assert "at most 1,000 digits" in str(failure(f"#{{{expression}}}"))


@pytest.mark.parametrize(
    "template",
    [
        f"#{{{MILLION}.length()}}" * 100,
        f"#{{get_regex_value({MILLION}, '(a{{999}}b)')}}",
        f"#{{Job.getPlanTime({MILLION})}}",
        "#{get_regex_value('a', '(a)')}" * 1000,
    ],
    ids=range(4),
)
def test_the_work_of_one_rendering_is_bounded(template):
    assert "too much work" in str(failure(template))
