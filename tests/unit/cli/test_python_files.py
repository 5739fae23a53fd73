"""Python files of definitions, which run in a child process."""

import os
import py_compile
import textwrap

import pytest

from headrace.checks.validation import check
from headrace.client.apply.gather import gather
from headrace.client.apply.project import BadProject

HEAD = "from headrace import *\n"


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(files):
        listed = {"headrace.yaml": "kind: Project\nname: shop\ndefinitions: [flows/*.py]\n"}
        for name, text in (listed | files).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(textwrap.dedent(text).lstrip("\n"))

    return write


def test_each_definition_that_a_file_holds_is_found_once(project, tmp_path):
    project(
        {
            "sql/a.sql": "select 1",
            "src/shop/tasks.py": "def get(): ...",
            "src/shop/factory.py": """
                from headrace import Bash, Workflow
                def make(name):
                    return Workflow(name=name, jobs=[Bash(name="a", script="true", after="b")])
            """,
            "flows/a.py": "from flows.shared import dw\nfrom .shared import dw as again",
            "flows/shared.py": HEAD
            + "print('once')\ndw = Connection(name='dw', url='sqlite:///a')",
            "flows/daily-sales.py": """
                import threading, time
                from pathlib import Path
                from headrace import *
                from shop.factory import make
                from shop.tasks import get
                from flows.shared import dw
                threading.Thread(target=time.sleep, args=[600]).start()
                sql = Sql(name="s", connection=dw, path=Path(__file__).parents[1] / "sql/a.sql")
                by_team = {"bi": [Workflow(name="w", jobs=[sql, Python(name="p", call=get)])]}
                lazy = (Calendar(name=name) for name in "xy")
                made = make("made")
                for name in ("lost", "last"):
                    calendar = Calendar(name=name)
                if __name__ == "__main__":
                    main = Calendar(name="main")
            """,
        }
    )
    gathered = gather(["."])
    documents = gathered.load().documents
    found = {each.definition.name: each for each in documents}
    assert sorted(each.definition.name for each in documents) == [
        "dw",
        "last",
        "made",
        "w",
        "x",
        "y",
    ]
    sql, python = found["w"].definition.jobs
    assert (sql.path, sql.sql, python.call) == ("sql/a.sql", "select 1", "shop.tasks:get")
    [problem] = (each for each in check(documents, None) if not each.note)
    assert (problem.file, problem.line) == ("src/shop/factory.py", 3)
    [note] = gathered.notes
    assert str(note).startswith('flows/daily-sales.py:13: note: calendar "lost" is built here')
    assert gathered.printed == "once"
    assert list(tmp_path.rglob("__pycache__")) == []


def test_each_file_that_fails_is_named_with_its_line(project):
    project(
        {
            "shop/names.py": "def name():\n    return {}['key']",
            "flows/a.py": "from shop.names import name\nprint('so far')\nname()",
            "flows/b.py": "x = 1\ny = (",
            "flows/c.py": "import sys\nsys.exit(0)",
            "flows/d.py": "import no_such_package",
            "flows/e.py": HEAD + "def f(): ...\njob = Python(\n  name='a',\n  call=f,\n)",
            "flows/f.py": "input()",
        }
    )
    with pytest.raises(BadProject) as raised:
        gather(["."])
    starts = [
        "shop/names.py:2: KeyError: 'key' (reached from flows/a.py:3)",
        "flows/b.py:2: SyntaxError: ",
        "flows/c.py:2: it calls sys.exit(0)",
        "flows/d.py:1: ModuleNotFoundError: No module named 'no_such_package'. Imports start from",
        'flows/e.py:5: "call" of Python "a" is f, in a file that builds definitions',
        "flows/f.py:1: EOFError",
    ]
    said = list(map(str, raised.value.problems))
    assert [line[: len(start)] for line, start in zip(said, starts, strict=True)] == starts
    assert raised.value.printed == "so far"


def test_a_file_that_ends_its_process_is_no_empty_file(project):
    project({"flows/a.py": "x = 1", "flows/b.py": "import os\nos._exit(0)", "flows/c.py": "x = 1"})
    with pytest.raises(BadProject, match=r"flows/b.py:1: Python exited with status 0"):
        gather(["."])


def test_python_workflows_in_a_listed_folder_get_a_note_until_they_are_listed(project):
    listing = "kind: Project\nname: shop\ndefinitions: [flows/{}]\n"
    project(
        {
            "headrace.yaml": listing.format(""),
            "flows/dw.yaml": "{kind: Connection, name: dw, url: 'sqlite:///a'}",
            "flows/script.py": "from headrace import Client",
            "flows/sales.py": HEAD + "w = Workflow(name='w', jobs=[Bash(name='a', script='true')])",
        }
    )
    (note,) = gather(["."]).notes
    assert (note.file, note.note) == ("flows/sales.py", True)
    assert 'Add "flows/sales.py" to "definitions"' in note.message

    project({"headrace.yaml": listing.format(", flows/sales.py")})
    assert gather(["."]).notes == []


def test_an_imported_module_is_read_from_its_source_and_not_from_a_stale_pyc(project, tmp_path):
    flow = HEAD + "import names\ndays = Calendar(name=names.NAME)"
    project({"names.py": "NAME = 'old'", "flows/a.py": flow})
    py_compile.compile("names.py", invalidation_mode=py_compile.PycInvalidationMode.TIMESTAMP)
    before = (tmp_path / "names.py").stat()
    project({"names.py": "NAME = 'new'"})
    os.utime("names.py", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert [each.definition.name for each in gather(["."], None).load().documents] == ["new"]
