"""A parameter that is renamed in one place only is a problem, in scripts too."""

import json

import pytest

from headrace.checks.validation import left_dangling
from headrace.definitions.parsing.loader import load
from tests.unit.definitions.samples import catalog_of, only_problem, problems


def with_job(kind, script, **keys):
    job = {"name": "j", "type": kind, "script": script, **keys}
    return json.dumps({"kind": "Workflow", "name": "w", "params": {"days": "1"}, "jobs": [job]})


def test_a_name_that_nothing_can_set_is_refused_and_noted_without_a_workspace():
    text = with_job("bash", 'echo "${day}"')
    assert only_problem(text).endswith('no variable that the script sets. Did you mean "days"?')
    assert "note: " in only_problem(text, None)


@pytest.mark.parametrize(
    "script",
    [
        "old=1; echo ${old}",
        "for old in a; do echo ${old}; done",
        "mapfile old < f; echo ${old}",
        "exec {old}> f; echo ${old}",
        "getopts a old; echo ${old}",
        "read -r a old < f; echo ${old}",
        "read -raold < f; echo ${old}",
        "printf -vold x; echo ${old}",
        'printf -v "old$n" x; echo ${old1}',
        "read old{1,2} < f; echo ${old1}",
        "export $(grep -v '^#' .env | xargs); echo ${old}",
        'while IFS== read -r k v; do declare -x "$k=$v"; done < f; echo ${old}',
        "coproc old { cat; }; echo ${old_PID}",
        ". ./settings; echo ${old}",
        "[ -s f ] && \\. ./f; echo ${old}",
        "case $1 in a) . ./f;; esac; echo ${old}",
        "if source ./f; then echo ${old}; fi",
        'if ! eval "$(cat f)"; then exit 1; fi; echo ${old}',
        "shopt -uo nounset; echo ${old}",
        '[ -z "${http_proxy:-}" ] || echo ${http_proxy}',
        "set +eu; echo ${old}",
        "echo ${old:-1} $${old} '${other}' ${OSTYPE} ${given} # ${old}",
        "cat <<'END'\n${old}\nEND",
    ],
)
def test_a_scripts_own_variables_are_no_problem(script):
    assert problems(with_job("bash", script, env={"given": "1"})) == []


def test_only_what_could_set_the_name_excuses_it():
    script = 'export A=$HOME; read -r b < "$A"; ./run.sh a.source ${day}'
    assert 'reads "day"' in only_problem(with_job("bash", script))
    assert problems(with_job("bash", script, env={"BASH_ENV": "settings"})) == []


@pytest.mark.parametrize(
    ("kind", "script", "dangles"),
    [
        ("bash", "cat '/data/${OLD}.csv'", True),
        ("python", 'print("${OLD}")', True),
        ("python", "print(\"#{Job.getParam('OLD')}\")", True),
        ("bash", ". ./f; echo ${OLD}", False),
        ("bash", ". ./f; echo '${OLD}'", True),
        ("bash", "set +u; . ./f; echo ${OLD}", True),
        ("bash", ": ${OLD:=1}; echo ${OLD}", False),
        ("bash", "((OLD=1)); echo ${OLD}", False),
        ("bash", "OLD=1; echo ${OLD}", False),
        ("bash", "echo '$${OLD}' ${days} # ${OLD}", False),
    ],
)
def test_what_was_a_parameter_does_not_quietly_become_text(kind, script, dangles):
    env = {"OLD": "1"} if kind == "python" else {}  # Python does not expand it
    [document] = load(text := with_job(kind, script, env=env), "f").documents
    found = [each.message for each in left_dangling(document, {"OLD"}, catalog_of(text))]
    assert ['job "j" still reads "OLD"' in each for each in found] == [True] * dangles
    shared = catalog_of("kind: Workspace\nparams: {OLD: x}")
    assert left_dangling(document, {"OLD"}, shared) == []


@pytest.mark.parametrize(
    ("script", "advice"),
    [
        ("echo ${loop.item}", "Write ${item}"),
        ('echo "$(cat "${loop.item.path}")"', "Write ${item.path}"),
        ("cat <<END\n${loop.index}\nEND", "Write #{Loop.offset}, which counts from 0"),
        ("echo ${params.days}", "Write ${days}"),
        ("echo ${Job.name}", "Write #{Job.name}"),
        ("echo ${job.a.output}", "Write ${jobs.a.output}"),
        ("echo ${secrets.key}", "Write ${secret.key}"),
        ("echo ${some.thing}", "no name that bash can expand"),
    ],
)
def test_a_dotted_name_at_which_bash_would_fail_is_refused_with_its_spelling(script, advice):
    assert advice in only_problem(with_job("bash", script, for_each=[1]))


def test_a_dotted_name_that_bash_leaves_alone_is_text():
    script = "echo ${item.a} '${a.b}' \"\\${a.b}\" ${f%.csv} # ${a.b}\ncat <<'END'\n${a.b}\nEND"
    assert problems(with_job("bash", script, for_each=[1])) == []
