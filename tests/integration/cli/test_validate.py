import json

from tests.support.api import bash, workflow

BROKEN = """\
    kind: Workflow
    name: w
    jobs:
      - {name: extract, type: bash, script: "true", timeot: 5m}
      - {name: load, type: bash, script: "true", after: [extrct]}
"""


def test_every_problem_of_every_file_comes_with_its_line(offline):
    offline.write("flows/a.yaml", BROKEN)
    offline.write("flows/deeper/b.YML", "kind: Workflow\nname: [\n")
    lines = offline("validate", "flows", status=1).stdout.splitlines()
    assert lines[0].startswith("flows/a.yaml:4: ")
    assert '"timeout"' in lines[0]
    assert lines[1].startswith("flows/a.yaml:5: ")
    assert lines[2].startswith("flows/deeper/b.YML:")
    assert lines[3] == "Not valid: 3 problems in 2 files."


def test_a_name_that_a_workspace_could_supply_is_only_a_note(offline):
    offline.write(
        "w.json", workflow({"name": "q", "type": "query", "connection": "db", "sql": "x"})
    )
    found = offline.json("validate", "w.json")
    assert found["valid"]
    assert [(each["file"], each["note"]) for each in found["items"]] == [("w.json", True)]


def test_a_folder_gives_each_file_once_and_nothing_hidden_or_foreign(offline):
    offline.write("flows/w.json", workflow(bash("a")))
    offline.write("flows/.github/ci.yml", "on: push")
    offline.write("flows/README.md", "# Flows")
    (offline.folder / "flows/again").symlink_to(".")
    done = offline("validate", "flows", "flows/w.json")
    assert done.stdout == "Valid: 1 definition in 1 file.\n"


def test_it_reads_standard_input(offline):
    assert "Valid" in offline("validate", "-", stdin=json.dumps(workflow(bash("a")))).stdout
    assert offline("validate", "-", stdin="kind: Flow", status=1).stdout.startswith("stdin:1: ")


def test_finding_nothing_to_check_is_not_success(offline):
    assert "cannot read nowhere.yaml" in offline.refusal("validate", "nowhere.yaml")
    assert "no .yaml" in offline.refusal("validate", ".")
    offline.write("empty.yaml", "# later\n")
    assert "no definitions" in offline.refusal("validate", ".", status=1)


def test_a_file_past_the_limit_is_refused(offline):
    with (offline.folder / "huge.yaml").open("wb") as file:
        file.truncate(2**33)
    assert "larger than 16 MiB" in offline("validate", "huge.yaml", status=1).stdout
