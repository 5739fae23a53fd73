import json
from pathlib import Path

from tests.support.api import bash, ok, workflow

CASES = json.loads((Path(__file__).parents[3] / "cases/expressions.json").read_text())


def preview_of(api, case):
    params = {name: {} for name in case.get("params", {})} | {"case": case["template"]}
    body = {
        "workflow": workflow(bash("a"), timezone=case["timezone"], params=params),
        "from": case["plan_time"],
        "params": case.get("params", {}),
    }
    response = api.post("preview", json=body)
    if response.status_code == 422:
        return "an error"
    (item,) = ok(response)["items"]
    return "an error" if item["errors"] else item["params"]["case"]


def test_every_worked_case_previews_as_expected(api):
    found = [(case["template"], preview_of(api, case)) for case in CASES]
    assert found == [(case["template"], case.get("expect", "an error")) for case in CASES]


def test_preview_hides_what_is_masked_and_says_what_is_not_yet_known(api):
    params = {
        "key": {"value": "hunter2", "masked": True},
        "run": "$instance_id",
        "day": "${yyyymmdd}",
    }
    body = {
        "workflow": workflow(bash("a"), timezone="Europe/Berlin", params=params),
        "from": "2027-03-01T00:30",
    }
    assert ok(api.post("preview", json=body))["items"] == [
        {
            "workflow": "w",
            "plan_time": "2027-03-01T00:30:00+01:00",
            "timezone": "Europe/Berlin",
            "schedule": None,
            "fires_at": None,
            "params": {"key": "***", "run": "<known at run time: $instance_id>", "day": "20270228"},
            "errors": [],
        }
    ]
    assert ok(api.get("workflows"))["items"] == []


def test_preview_merges_the_fires_of_several_schedules(api):
    schedules = [
        {"name": "late", "frequency": "daily", "start": "2027-03-01T20:00"},
        {"name": "early", "frequency": "cron", "cron": "0 6,20 * * *"},
    ]
    body = {"workflow": workflow(bash("a"), schedules=schedules), "from": "2027-03-01", "count": 4}
    items = ok(api.post("preview", json=body))["items"]
    assert [(item["plan_time"][8:13], item["schedule"]) for item in items] == [
        ("01T06", "early"),
        ("01T20", "late"),
        ("01T20", "early"),
        ("02T06", "early"),
    ]


def test_preview_reports_a_syntax_error_beside_the_values_that_it_can_give(api):
    body = {"workflow": workflow(bash("a"), params={"good": "#{1 + 1}", "bad": "#{1 +}"})}
    (item,) = ok(api.post("preview", json=body))["items"]
    assert item["params"] == {"good": "2"}
    assert ["bad" in error for error in item["errors"]] == [True]
