import pytest

from headrace.definitions.fields import Language
from headrace.definitions.kinds.workflow import Workflow
from headrace.definitions.template_fields import templates_of
from headrace.templates.functions import catalog
from headrace.templates.pieces import Reference
from headrace.templates.reference_forms import OBJECTS, PAGE_KEYS
from headrace.templates.scanner import scan


def references(text, language=Language.TEXT, variable_format="${}", **options):
    pieces = scan(text, language, {"day"}, variable_format, **options)
    return [piece.source for piece in pieces if isinstance(piece, Reference)]


@pytest.mark.parametrize(
    "source",
    [
        *("${a.b-c}", "${{ secret.key }}", "${{secret.key}}", "${yyyy/mm dd+7*2}", "$[YYYY]"),
        *("#{'}'}", '#{"\\"}"}', "#{${a}}", "#[[a[b[0]]]]", "#[[']]']]", '#{"\\\\""}', "#{}"),
    ],
)
def test_a_reference_is_found_whole_with_its_offset(source):
    pieces = scan(f"<{source}]}}", Language.TEXT, (), "${}")
    assert pieces == ["<", Reference(source, 1), "]}"]


def test_an_escaped_opener_joins_the_text_around_it():
    assert scan("a$${b}$$c", Language.BASH, {"b"}, "${dlf.}") == ["a${b}$$c"]


def test_an_unclosed_expression_swallows_nothing():
    assert references("-- #{ it's\nselect ${day}") == ["#{", "${day}"]


def test_the_dlf_format_keeps_only_the_four_prefixes():
    prefixed = ["${dlf.day}", "${qing.work_id}", "${jobs.a.output}", "${secret.key}", "$[dd]"]
    text = " ".join(["${day} ${yyyy} ${item}", *prefixed])
    assert references(text, variable_format="${dlf.}") == prefixed


def test_run_ids_count_only_as_whole_words_of_a_parameter():
    text = "t_$job_id $job_ids $instance_id."
    assert references(text) == []
    assert references(text, in_parameter=True) == ["$job_id", "$instance_id"]


@pytest.mark.parametrize("language", [Language.BASH, Language.PYTHON])
@pytest.mark.parametrize(
    "text",
    [
        *("${mm} ${HOME} $job_id $[mm+1] ${#a[@]}", 'f"row #{i}"', 'f"#{x.now()}"'),
        *('f"#{MyJob.name}"', "echo '#{'\nJob.x", "${x#[[:alpha:]_]} ${y} ]]", "${x##[[:space:]]}"),
    ],
)
def test_a_script_keeps_its_own_syntax(text, language):
    assert scan(text, language, {"day"}, "${}") == [text]


@pytest.mark.parametrize(
    "source",
    [
        *("${day}", "${dlf.x}", "#{${day} + 1}"),
        *(f"#{{{name}.number}}" for name in OBJECTS),
        *(f"#[[{name}()]]" for name in catalog.CALLABLE if "." not in name),
    ],
)
def test_a_script_has_the_references_that_name_the_language(source):
    assert references(f"echo {source}", Language.BASH) == [source]


def test_page_is_the_languages_only_before_one_of_its_keys():
    assert references("ruby -e 'puts \"#{Page.count}\"'", Language.BASH) == []
    assert {f"Page.{key}" for key in PAGE_KEYS} == {n for n in catalog.PROPERTIES if "Page." in n}


def test_every_object_of_the_catalog_is_known_to_the_scanner():
    names = [*catalog.CALLABLE, *catalog.PROPERTIES]
    assert {name.split(".")[0] for name in names if "." in name} == set(OBJECTS)


@pytest.mark.parametrize("opener", ["#{", "#[[", "#{'", '#{\\"', "${", "#{${", "${yy"])
def test_many_unclosed_openers_are_plain_text_in_a_script(opener):
    text = opener * 50_000
    assert "".join(getattr(p, "source", p) for p in scan(text, Language.BASH, (), "${}")) == text


def test_a_model_gives_its_templates_by_their_yaml_paths():
    job = {"name": "a", "type": "http", "url": "u", "if": "c", "json": {"k": ["v", 1]}}
    job["poll"] = {"url": "p", "until": "t"}
    workflow = Workflow(kind="Workflow", name="w", params={"day": "d"}, jobs=[job])
    assert set(templates_of(workflow)) == {
        (("params", "day", "value"), "d", Language.TEXT),
        (("jobs", 0, "if"), "c", Language.CONDITION),
        (("jobs", 0, "pool"), "default", Language.NAME),
        (("jobs", 0, "url"), "u", Language.URL),
        (("jobs", 0, "json", "k"), "k", Language.JSON),
        (("jobs", 0, "json", "k", 0), "v", Language.JSON),
        (("jobs", 0, "poll", "url"), "p", Language.URL),
        (("jobs", 0, "poll", "until"), "t", Language.CONDITION),
    }
