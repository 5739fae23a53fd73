import pytest

from headrace.definitions.fields import Language
from headrace.templates.analysis.linter import lint
from headrace.templates.analysis.scope_needs import Needs, needs
from tests.unit.templates.scopes import layers

LAYERS = layers(workflow={"day": "${secret.a}", "unused": "${secret.b}"})


def linted(template, language=Language.TEXT, **options):
    return lint(template, language, LAYERS, "${}", **options)


def test_names_are_listed_with_their_offsets():
    found = linted("${dya} ${yyyy} ${secret.k} #{day + Job.getNodeRows('q')} ${jobs.a.output}")
    assert (found.errors, found.unknown, found.params) == ([], [("dya", 0)], [("day", 29)])
    assert (found.secrets, found.jobs) == ([("k", 15)], [("q", 35), ("a", 57)])


def test_every_bad_reference_is_an_error():
    found = linted("#{1 +} #{nope()} #{now(1)} #{Job.getPlanTime('T')} $[yyyyMM] #{1/0}")
    assert [error.offset for error in found.errors] == [5, 9, 19, 29, 51]


def test_the_loop_and_the_response_are_known_only_in_their_places():
    template = "${item.a} #{Loop.offset} #{Response.status}"
    assert (len(linted(template).errors), linted(template).unknown) == (2, [("item.a", 0)])
    inside = linted(template, in_loop=True, has_response=True)
    assert (inside.errors, inside.unknown) == ([], [])


def test_comments_and_a_scripts_own_variables_are_left_alone():
    assert linted("select ${a} -- ${b} #{", Language.SQL).unknown == [("a", 7)]
    assert linted("echo ${HOME} # ${secret.k}", Language.BASH) == linted("")


def test_a_numbers_value_is_checked_as_an_expression():
    assert linted("dya * 2", in_parameter=True, number=True).unknown == [("dya", 0)]
    assert len(linted("2 *", in_parameter=True, number=True).errors) == 1


@pytest.mark.parametrize(
    ("condition", "errors"),
    [("true", 0), (" ${day}\n", 0), ("", 1), ("yes", 1), ("${day} > 1", 1), ("#{1} && #{2}", 1)],
)
def test_a_condition_that_can_never_be_true_or_false_is_an_error(condition, errors):
    assert len(linted(condition, Language.CONDITION).errors) == errors


def test_needs_follow_parameters_and_no_further():
    templates = [("echo ${day} ${HOME} #{ ${jobs.a.output}", Language.BASH)]
    templates.append(("#{Job.getNodeRows('q')} #{Loop.dataArray} #{1 +}", Language.TEXT))
    assert needs(templates, LAYERS, "${}") == Needs(
        secrets={"a"}, params={"day"}, jobs={"a", "q"}, tables={"q"}, loop_items=True
    )


def test_a_computed_name_needs_everything_of_its_kind():
    template = "#{Job.getParam('d' + 'ay')} #{Job.getNodeStatus(day)}"
    assert needs([(template, Language.TEXT)], LAYERS, "${}") == Needs(
        secrets={"a", "b"}, params={"day", "unused"}, any_param=True, any_job=True
    )
