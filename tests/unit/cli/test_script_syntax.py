"""`validate` finds syntax errors in bash and Python, and refuses no script that could run."""

import json
import sys

import pytest

from headrace.definitions.parsing.documents import CodeFile
from headrace.portability.definition_files import load_all
from headrace_cli.validation.code import check_code

PARAMS = {"n": "3", "op": "+", "day": "#{Job.planTime}", "who": {}, "block": "a = 1\nb = 2"}


def found(kind, script, *others, **keys):
    job = {"name": "a", "type": kind, "path": "a.x", **keys}
    flow = {"kind": "Workflow", "name": "w", "params": PARAMS, "jobs": [job]}
    files = [(json.dumps([flow, *others]).encode(), "w.json")]
    loaded = load_all(files, code=[{"a.x": CodeFile("a.x", script)}])
    assert not loaded.problems
    return [str(each) for each in check_code(loaded.documents, None)]


@pytest.mark.parametrize(
    ("kind", "script", "line"),
    [
        ("python", "x = 1\nif x\n  pass\n", 2),
        ("python", "x = ${n}\nprint('${day}'\n", 2),
        ("python", "print(${n}\n", 1),
        ("python", "print(${jobs.b.output} 2)", 1),
        ("python", "${block}\n\nreturn 1\n", 3),
        ("python", "x = '#{DateUtil.format(\n  Job.planTime, \"yyyy\")}'\n  y = 2\n", 3),
        ("python", 'x = 1\nprint(f"{x")\n', 2),
        ("python", "print 'a'", 1),
        ("bash", "echo '${day}'\nif true; then\n  echo ${n}\ndone\n", 4),
        ("bash", "echo a\r\necho 'b\r\n", 2),
        ("bash", "for a in b; do\n  echo\n", 2),
        ("bash", "true\n[[ a b ]]\n", 2),
        ("bash", "if a; then\nexit 1\nfi\nfi\n", 4),
    ],
)
def test_a_syntax_error_is_found_at_its_line(kind, script, line):
    (problem,) = found(kind, script)
    assert problem.startswith(f"a.x:{line}: the ") and 'job "a" has a syntax error: ' in problem


@pytest.mark.parametrize(
    ("kind", "script"),
    [
        ("python", "print(1 ${op} 2, 0.${n}, ${who}, -${jobs.b.output})"),
        ("python", "import ${who}\n${block}\n# ${day}\nx = '\\d ${day}' is 1"),
        ("python", "\ufeffprint(${item}, '${item.a}')\r\n"),
        ("python", "x = " + "(" * 150 + ")" * 150),
        ("bash", "echo #{DateUtil.format(Job.planTime, 'yy(MM')} $[yyyymmdd-1] ${HOME:-x}"),
        ("bash", "cat <<E\n'${day}\nE\nfor n in {1..${n}}; do :; done"),
        ("bash", "shopt -s extglob\nls !(a|b)"),
        ("bash", "if true; then\r\n  echo\r\nfi\r\n"),
        ("bash", 'sed 1,2d "$0"\nexit 0\nit\'s (data'),
    ],
)
def test_a_script_that_could_run_has_no_problem(kind, script):
    assert found(kind, script, for_each=[1]) == []


@pytest.mark.parametrize(
    ("release", "script"),
    [
        ((3, 12), "type Rows = list[int]"),
        ((3, 12), "def first[T](\n    rows: list[T],\n): ..."),
        ((3, 12), 'print(f"{row["id"]}")'),
        ((3, 12), 'print(\n  f"{", ".join(a)}",\n)'),
        ((3, 12), "print(f\"{'\\n'.join(a)}\")"),
        ((3, 12), 'print(f"{\n  a\n}")'),
        ((3, 13), "class Box[T = int]: ..."),
        ((3, 14), 'query = t"select {a}"'),
        ((3, 14), "try: ...\nexcept KeyError, OSError: ..."),
        ((3, 15), "lazy import json"),
        ((3, 15), "rows = [\n  *part\n  for part in parts\n]"),
    ],
)
def test_syntax_that_is_newer_than_the_command_is_only_a_note(release, script):
    notes = found("python", script)
    assert len(notes) == (sys.version_info < release)
    assert all("note: " in each and "needs Python 3." in each for each in notes)


def test_what_only_a_run_can_tell_is_a_note():
    (note,) = found("python", "print(1 ${day} 2)")
    assert "note: " in note and "unless ${day} mends it" in note
    (note,) = found("bash", "shopt -s expand_aliases\nalias begin={\nbegin true; }")
    assert "note: " in note and "aliases" in note


def test_an_unknown_name_in_python_is_a_note_unless_the_workspace_is_in_the_files():
    (note,) = found("python", "\nprint(${limit})")
    assert note.startswith('a.x:2: note: job "a" reads "limit"')
    (problem,) = found("python", "print(${limit})", {"kind": "Workspace"})
    assert problem.startswith('a.x:1: job "a" reads "limit", which is no parameter')


def test_checking_runs_nothing(tmp_path):
    mark = tmp_path / "ran"
    assert found("bash", f"touch {mark}; echo $(touch {mark}) > {mark}") == []
    assert found("python", f"open({str(mark)!r}, 'w')") == []
    assert not mark.exists()


def test_inline_code_and_stored_scripts_are_checked_too():
    text = (
        "kind: Script\nname: s\nlanguage: python\ntext: |\n  x = ${given}\n  x +\n---\n"
        "kind: Workflow\nname: w\njobs:\n- name: a\n  type: bash\n  script: |\n    true\n    fi\n"
    )
    documents = load_all([(text.encode(), "w.yaml")]).documents
    assert sorted(each.line for each in check_code(documents, None)) == [6, 15]


def test_a_reference_in_an_f_string_is_noted_once():
    (note,) = found("python", 'n = 5\nprint(f"costs ${n}", f"${n}", "${day}", f"$${n} ${other}")')
    assert note.startswith("a.x:2: note: ") and '"$${n}"' in note
