import pytest

from tests.unit.definitions.samples import catalog_of, job, only_problem, problems

STORED = catalog_of("kind: Connection\nname: c\nurl: postgresql://db/dw")


@pytest.mark.parametrize(
    ("type", "keys", "line", "harm"),
    [
        ("sql", "sql: >\n  delete\n  from t -- old\n  where a\nconnection: c", 8, "the comment"),
        ("sql", f"sql: delete from t -- {'very ' * 20}old\n  where a\nconnection: c", 6, "comment"),
        ("sql", 'sql: "-- all\n  select 1;\n  select 2"\nconnection: c', 6, "the comment"),
        ("python", "script: >\n  # load\n  print(1)", 7, "the comment"),
        ("bash", "script:\n  echo start\n  ./load.sh", 7, "one command"),
        ("bash", "script: >\n  echo start\n  ./load.sh", 7, "one command"),
        ("bash", "script: >\n  set -eu\n  ./load.sh", 7, "one command"),
        ("bash", "script: >\n  export A=1\n  load today", 7, "one command"),
        ("bash", "script: >\n  rm -r \\\n  old", 7, "escapes a space"),
    ],
)
def test_lines_of_code_that_yaml_would_join_to_their_harm_are_refused(type, keys, line, harm):
    problem = only_problem(job(keys, type), STORED)
    assert problem.startswith(f"f:{line}: ")
    assert harm in problem


def test_so_are_those_of_a_stored_script():
    script = "kind: Script\nname: s\nlanguage: bash\ntext:\n  echo a\n  echo b\n"
    assert "one command" in only_problem(script)


@pytest.mark.parametrize(
    ("type", "keys"),
    [
        ("sql", "sql: |\n  delete from t -- old\n  where a\nconnection: c"),
        ("sql", "sql: >\n  select '--'\n  from t -- all\n\n  where a -- end\nconnection: c"),
        ("sql", "sql: >\n  -- all\n    select 1\nconnection: c"),
        ("bash", "script: >\n  curl\n  https://example.com"),
        ("bash", "script: aws s3 cp a.csv\n  s3://lake/a.csv"),
        ("bash", "script: >\n  export A=1\n  B=2;\n  echo one\n  two"),
        ("bash", "script: curl a\n  --silent &&\n  echo done"),
        ("bash", f"script: echo {'word ' * 14}\n  wrapped by a program"),
    ],
)
def test_lines_may_be_joined_where_that_is_what_they_mean(type, keys):
    assert problems(job(keys, type), STORED) == []
