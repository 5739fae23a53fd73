"""Each example does what examples/README.md says, and so does the tutorial."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.waiting import eventually

ROOT = Path(__file__).parents[3]
EXAMPLES = ROOT / "examples"


def outputs(run):
    return {job["name"]: job["output"] for job in run["jobs"] if job["output"] is not None}


@pytest.mark.parametrize(
    ("folder", "words", "expected"),
    [
        ("hello", "hello -p name=Ada", {"greet": "Hello, Ada!", "measure": "11 characters"}),
        (
            "parameters",
            "parameters -p region=us -p days=2 --plan-time 2027-03-01",
            {"describe": "sales/US/2027-02-28.csv covers 48 hours since 202701"},
        ),
        ("scripts", "prices", {"dollars": "22.00 USD", "pounds": "17.00 GBP"}),
        ("scripts", "convert -p rate=2", {"convert": "200.00 EUR"}),
        ("control-flow", "control-flow", {"load": ["120", "340"], "total": "460"}),
        ("prql", "best-city -p product=coffee", {"rank": "L'Aquila"}),
        ("sub-workflows", "all-regions", {"publish": "published"}),
        (
            "workspace",
            "landing --plan-time 2027-03-01T20:00Z",
            {"where": "s3://lake/acme/2027-03-02/04"},
        ),
    ],
)
def test_an_example_gives_its_outputs(headrace, folder, words, expected):
    headrace("apply", EXAMPLES / folder)
    assert outputs(headrace.json("run", *words.split())).items() >= expected.items()


def test_the_data_check_fails_and_the_tidying_still_happens(headrace):
    headrace("apply", EXAMPLES / "control-flow")
    run = headrace.json("run", "control-flow", "-p", "least=1000", status=1)
    assert [job["state"] for job in run["jobs"][2:]] == ["failed", "skipped", "succeeded"]


def test_the_http_example_polls_its_service(headrace):
    command = [sys.executable, EXAMPLES / "http-poll/server.py", "0"]
    server = headrace.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
    headrace.callback(server.terminate)
    port = server.stdout.readline().split()[-1]
    headrace.write("values.yaml", f"service: http://127.0.0.1:{port}")
    headrace("apply", EXAMPLES / "http-poll", "--values", "values.yaml")
    assert outputs(headrace.json("run", "http-poll"))["report"] == "exported 1250 rows"


def test_an_upload_is_loaded_exported_and_copied(headrace, scratch):
    folder = EXAMPLES / "moving-data"
    text = (folder / "moving-data.yaml").read_text().replace("/tmp/headrace-", f"{scratch}/")
    headrace("apply", headrace.write("moving-data.yaml", text))
    headrace("file", "put", folder / "monday.csv", "deliveries/")
    eventually(lambda: "load-deliveries" in headrace("runs").stdout)
    again = headrace.json("run", "load-deliveries")
    assert outputs(again) == {"load": 0, "export": 2, "archive": [2]}


def test_the_examples_are_valid_together(offline):
    projects = [each.parent for each in EXAMPLES.glob("*/headrace.yaml")]
    others = [each.parent for each in EXAMPLES.glob("*/*.yaml") if each.parent not in projects]
    assert "Valid" in offline("validate", *sorted(set(others))).stdout
    assert all("Valid" in offline("validate", project).stdout for project in projects)


def test_the_tutorial_works_word_for_word(headrace):
    """Its files are saved, its diffs are made, and its commands print what it shows."""
    headrace.folder /= "shop"
    headrace.folder.mkdir()
    headrace("init")
    files, commands = [], 0
    tutorial = (ROOT / "docs/start/tutorial.md").read_text()
    blocks = re.findall(r"(?s)(?:Save this as `(\S+)`:\s+)?```(\w+)\n(.*?)```", tutorial)
    for name, language, block in blocks:
        if name:
            files.append(headrace.write(name, block))
        elif language == "diff":
            old, new = ("".join(re.findall(rf"(?m)^[ {sign}](.*\n)", block)) for sign in "-+")
            (file,) = (each for each in files if old in each.read_text())
            file.write_text(file.read_text().replace(old, new))
        for typed, shown in re.findall(r"(?ms)^\$ headrace (.*?)\n(.*?)(?=^\$ |\Z)", block):
            started = headrace.start(*shlex.split(typed), terminal=True)
            started.finish()
            printed = started.output.replace(f" -w {headrace.settings['workspace']}", "")
            assert steady(printed).endswith(steady(shown.split("\n\n", 1)[-1]))
            commands += 1
    assert commands >= 10


def steady(text):
    """Without what differs from one time to the next, and the columns shown only if they fit."""
    changing = r"[0-9a-f-]{36}|\d[\d.ms]*[ms]\b( ago)?|REASON|CAUSE|manual"
    changing += r"|File \S+|.*…|^ +│ +[~^]+$"
    return re.sub(changing, "", text, flags=re.MULTILINE).translate({32: None, 10: None})
