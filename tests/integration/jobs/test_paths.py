"""Code from a file runs under its own path, and its errors name that file's lines."""

from tests.support.api import error_of, job, workflow
from tests.support.snapshots import apply_project

DUCKDB = {"kind": "Connection", "name": "db", "url": "duckdb:"}
PARAMS = {"day": "monday", "columns": "1,\n2,\n3", "block": "a=1\nb=2\nc=3"}


def from_file(name, kind, path, text, **keys):
    key = {"bash": "script", "python": "script", "prql": "prql"}.get(kind, "sql")
    on_database = {} if key == "script" else {"connection": "db"}
    return {"name": name, "type": kind, "path": path, key: text, **on_database, **keys}


def test_a_script_runs_rendered_under_its_own_path_beside_the_projects_files(api, node):
    bash = (
        '#!/usr/bin/env bash\nsource "$(dirname "$0")/lib.sh"\n'
        '[[ $# = 0 ]] || { echo "$0 $(greet) ${day}"; exit; }\necho again | xargs "$0"\n'
    )
    python = (
        "import os, sibling, shop\n"
        "print(os.path.relpath(__file__), __name__, sibling.RAW, shop.NAME, '${day}')\n"
    )
    files = {
        "bin/a.sh": bash,
        "bin/lib.sh": "greet() { echo 'hi ${day}'; }",
        "etl/a.py": python,
        "etl/sibling.py": "RAW = '${day}'",
        "shop/__init__.py": "NAME = 'shop'",
    }
    script = {"kind": "Script", "name": "s", "language": "bash", "path": "bin/a.sh", "text": bash}
    jobs = [
        from_file("bash", "bash", "bin/a.sh", bash),
        from_file("python", "python", "etl/a.py", python),
        from_file("bash-on-node", "bash", "bin/a.sh", bash, node="box"),
        from_file("python-on-node", "python", "etl/a.py", python, node="box"),
        {"name": "used", "type": "bash", "use": "s", "after": ["bash"]},
        {"name": "later", "type": "bash", "script": "cat bin/a.sh | wc -c", "after": ["used"]},
    ]
    apply_project(api, files, script, workflow(*jobs, params=PARAMS))
    run = api.run()
    assert [job(run, each["name"])["output"] for each in jobs] == [
        "bin/a.sh hi ${day} monday",
        "etl/a.py __main__ ${day} shop monday",
        "bin/a.sh hi ${day} monday",
        "etl/a.py __main__ ${day} shop monday",
        "bin/a.sh hi ${day} monday",
        str(len(bash)),
    ]


def test_errors_name_the_file_and_the_line_as_it_was_written(api):
    api.put("files/uploaded.py", content="def fail():\n    {}['total']").raise_for_status()
    own = "import uploaded\n${block}\n\n{}['total']\n"
    jobs = {
        "statement 2, line 4 of sql/a b.sql: ": from_file(
            "sql", "query", "sql/a b.sql", "select ${columns};\n\n-- next\nselect nope;\nselect 1"
        ),
        "line 2 of a.sql: the ": from_file("open", "sql", "a.sql", "select 1;\nselect 'a"),
        "a.sql, line 2, column 12: ": from_file("template", "sql", "a.sql", "\nselect #{1 / 0}"),
        "line 2 of a.prql: ": from_file("prql", "prql", "a.prql", "from a\nfilter ${day} ) ${day}"),
        "exit status 1: line 4 of bin/a.sh": from_file(
            "bash", "bash", "bin/a.sh", "#!/bin/bash\n${block}\ntrue\nfalse\n"
        ),
        "exit status 127: line 2 of a.sh: nope: command": from_file(
            "missing", "bash", "a.sh", "true\nnope\n"
        ),
        "line 2 of bin/a.sh: bash could not work out a number": from_file(
            "skipped", "bash", "bin/a.sh", "n=08\nfor i in 1; do echo $((n + 1)); done\ntrue\n"
        ),
        "exit status 1: line 4 of etl/a.py: KeyError": from_file(
            "python", "python", "etl/a.py", own, files=["uploaded.py"]
        ),
    }
    api.apply(DUCKDB, workflow(*jobs.values(), params=PARAMS))
    run = api.run()
    for start, each in jobs.items():
        assert error_of(run, each["name"]).startswith(start)
