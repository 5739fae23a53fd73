import json
from datetime import timedelta
from itertools import islice
from pathlib import Path

import pytest

from headrace.definitions.sections.schedule import Schedule
from headrace.schedules.timetable import Fire, Timetable
from tests.unit.definitions.samples import problems
from tests.unit.schedules.timetables import at

CASES = json.loads((Path(__file__).parents[2] / "cases" / "schedules.json").read_text())
each_case = pytest.mark.parametrize("case", CASES, ids=[case["name"] for case in CASES])


@each_case
def test_a_worked_case_fires_as_expected(case):
    table = Timetable(Schedule(**case["schedule"]), case["timezone"], None)
    first, count, expected = at(case["from"]), case["count"], list(map(at, case["expect"]))
    planned = islice(table.plan_times(first), count)
    assert [each.astimezone(table.zone).isoformat() for each in planned] == case["expect"]
    fires = table.fires(first - timedelta(microseconds=1))
    assert list(islice(fires, count)) == [Fire(each, each) for each in expected]
    assert [table.latest(each) for each in expected] == expected


@each_case
def test_a_worked_case_can_be_applied(case):
    jobs = [{"name": "j", "type": "bash", "script": "true"}]
    keys = {"timezone": case["timezone"], "schedules": [case["schedule"]], "jobs": jobs}
    assert problems(json.dumps({"kind": "Workflow", "name": "w", **keys})) == []
