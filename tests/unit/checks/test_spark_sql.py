import pytest

from tests.unit.definitions.samples import problems

CONTAINER = "kind: Container\nname: c\n"
FUNCTION = "kind: Function\nname: f\nfile: f.jar\n"
SCRIPT = "kind: Script\nname: s\ntext: select 1\n"
WEB = "---\nkind: Connection\nname: web\nurl: https://example.com\n"
USER = "---\nkind: Workflow\nname: w\njobs: [{name: j, type: spark_sql, use: s}]\n"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (CONTAINER + "size: lo", "low"),
        (CONTAINER + "size: {memory: 4}", "such as 512m or 4g"),
        (CONTAINER + "size: {core: 4}", 'Did you mean "cores"'),
        (CONTAINER + "hive: web\n" + WEB, "needs a thrift:// connection"),
        (CONTAINER + "functions: [f]", 'the function "f", which does not exist'),
        (CONTAINER + "dependencies: [a/b/c.jar]", "no file's name"),
        (FUNCTION + "class: a/B.class", "no Java name"),
        (FUNCTION.replace(": f\n", ": to-text\n") + "class: a.B", 'Call it "to_text"'),
        (SCRIPT + "language: sql\ncluster: local", 'takes no "cluster"'),
        (SCRIPT + "language: sql\n" + USER, "is a spark_sql job, but the script"),
        (SCRIPT + "language: spark_sql\ncontainer: d", 'the container "d", which does not exist'),
        (
            SCRIPT + "language: spark_sql\ncontainer: c\ncluster: local\n---\n" + CONTAINER,
            "its own",
        ),
    ],
)
def test_a_mistake_is_told_once_and_plainly(text, words):
    [problem] = problems(text)
    assert words in str(problem)


def test_a_spark_script_serves_a_spark_job():
    assert not problems(SCRIPT + "language: spark_sql\n" + USER)
