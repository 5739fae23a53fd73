import subprocess
import sys

import pytest

from headrace.definitions.kinds.registry import to_body
from tests.unit.definitions.samples import (
    catalog_of,
    definitions,
    headed,
    only_problem,
    problems,
    scheduled,
)

OFFICE = catalog_of("kind: Calendar\nname: office\ncountry: DE")
DAILY = "frequency: daily, start: 2027-01-04T02:30"


def body_of(schedule):
    return to_body(definitions(scheduled(schedule))[0].schedules[0])


@pytest.mark.parametrize(
    ("written", "clean"),
    [
        ("frequency: Daily, start: 2027-01-04 02:30, every: 1, missed: ALL", DAILY),
        ("frequency: daily, start: '2027/1/4  2:30:00.000'", DAILY),
        (f"{DAILY}, expires: 2027-12-31", f"{DAILY}, expires: 2027-12-31T23:59:59"),
        (f"{DAILY}, weekdays: Fri-Mon", f"{DAILY}, weekdays: [mon, fri, sat, sun]"),
        (f"{DAILY}, weekdays: [mon - wed, sat]", f"{DAILY}, weekdays: [mon, tue, wed, sat]"),
        (f"{DAILY}, weekdays: [Thurs, monday, Mon]", f"{DAILY}, weekdays: [mon, thu]"),
        (f"{DAILY}, weekdays: FRIDAYS", f"{DAILY}, weekdays: [fri]"),
        (f"{DAILY}, days: [Last, 15th, 01]", f"{DAILY}, days: [1, 15, last]"),
        (
            f"{DAILY}, repeat: {{every: 900, until: 8:00}}",
            f"{DAILY}, repeat: {{every: 15m, until: '08:00:00'}}",
        ),
        ("cron: '0  6 * *  0 '", "frequency: cron, cron: 0 6 * * 0"),
    ],
)
def test_a_schedule_as_people_type_it_is_stored_like_a_clean_one(written, clean):
    assert body_of(f"{{{written}}}") == body_of(f"{{{clean}}}")


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("frequency: monthly, start: 2027-01-01, days: [1, 32]", 'or "last fri", not "32"'),
        ("frequency: monthly, start: 2027-01-01, days: [fifth fri]", 'not "fifth fri"'),
        ("frequency: monthly, start: 2027-01-01, days: []", 'no "days", so it never fires'),
        (
            "frequency: weekly, start: 2027-01-01, weekdays: mon to fri",
            "one weekday, as in [mon, thu]",
        ),
        ("frequency: weekly, start: 2027-01-01, every: 2", '"every" goes only with daily'),
        ("frequency: once, start: 2027-01-01, repeat: {every: 1h}", "daily, weekly or monthly"),
        ("frequency: hourly, start: 2027-01-01", "must be once, daily, weekly, monthly or cron"),
        ("frequency: daily", 'needs "start"'),
        ("frequency: cron", 'needs "cron"'),
        ("start: 2027-01-01", 'schedule 1 needs "frequency"'),
        ("frequency: daily, start: 2027-02-30", "a date that exists, not 2027-02-30"),
        ("frequency: daily, start: 04/01/2027", "with the year first"),
        ("frequency: daily, start: 2027-01-04T02:30:00Z", 'Put the zone in "timezone"'),
        ("frequency: daily, start: 2027-01-04T24:00", "from 00:00 to 23:59:59"),
        (f"{DAILY}, weekdays: [mon]", '"weekdays" goes only with weekly'),
        (f"{DAILY}, cron: 0 6 * * *", '"cron" goes only with cron'),
        (f"{DAILY}, every: 15m", 'use "repeat: {every: 15m}"'),
        (f"{DAILY}, every: 0", "must be at least 1"),
        (f"{DAILY}, repeat: {{every: 0}}", '"repeat.every" of schedule 1 must be whole seconds'),
        (f"{DAILY}, repeat: {{every: 1h, untill: '18:00'}}", 'Did you mean "until"?'),
        (f"{DAILY}, expires: 2027-01-03", "expires before its start"),
        (f"{DAILY}, timezone: Berlin", "must be a time zone"),
        (f"{DAILY}, calendar: ofice", 'does not exist. Did you mean "office"?'),
        (f"{DAILY}, on_holiday: next", 'has "on_holiday" but no "calendar"'),
        ("cron: 0 0 30 2 *", "never fires, as none of its months has such a day"),
        ("cron: 0 0 */30 2 1#5", "never fires: no date matches it"),
        ("cron: 0 0 32 * *", 'the day of the month in the cron expression cannot be "32"'),
        ("cron: '0 0 * * 1#2/3'", "the day of the week in the cron expression cannot be"),
        ("cron: 0 0 6 * * *", "has five fields"),
        ("cron: 0 9 25 12 *, calendar: office", "none of the schedule's days is a business day"),
        ("frequency: weekly, start: 2027-01-02, calendar: office", "never fires"),
        ("frequency: monthly, start: 2027-02-01, days: 31, expires: 2027-03-30", "never fires"),
    ],
)
def test_a_bad_schedule_is_refused_on_its_line(keys, cause):
    problem = only_problem(scheduled(f"{{{keys}}}"), OFFICE)
    assert problem.startswith("f:4: ") and cause in problem


@pytest.mark.parametrize(
    "keys",
    [
        "frequency: once, start: 2001-01-01",
        "frequency: once, start: 2027-12-25, calendar: office",
        "frequency: daily, start: 2027-01-04T02:30, expires: 2027-01-04",
        "frequency: weekly, start: 2027-01-02, calendar: office, on_holiday: next",
        "cron: '@hourly', expires: 2020-01-01, calendar: office",
    ],
)
def test_a_schedule_that_is_past_or_ends_on_a_holiday_is_accepted(keys):
    assert problems(scheduled(f"{{{keys}}}"), OFFICE) == []


def test_a_mistake_in_one_schedule_hides_none_in_another_or_in_itself():
    text = scheduled(
        "{frequency: monthly, days: [0], calendar: nowhere}", "nightly", "{cron: 0 0 31 4 *}"
    )
    assert sorted(problem[:3] for problem in problems(text)) == ["f:4"] * 3 + ["f:5", "f:6"]


def test_without_a_server_a_calendar_that_is_elsewhere_is_a_note():
    assert "note: " in only_problem(scheduled(f"{{{DAILY}, calendar: office}}"), None)


def test_a_default_name_depends_on_no_other_schedule():
    first, second, third = f"{{{DAILY}}}", f"{{{DAILY}, every: 2}}", "{name: x, cron: '@daily'}"
    [few], [more] = (definitions(scheduled(*s)) for s in ([first], [third, second, first]))
    assert list(few.named_schedules) == ["daily-6f1fc9a8"]
    assert few.named_schedules.items() <= more.named_schedules.items()
    assert len(more.named_schedules) == 3 and "x" in more.named_schedules


def test_two_schedules_cannot_have_one_name_or_be_the_same():
    named = scheduled(f"{{name: a, {DAILY}}}", "{name: a, cron: '@daily'}")
    assert only_problem(named).startswith(
        'f:5: schedule "a" has the same name as the one on line 4'
    )
    assert "the same times" in only_problem(scheduled(f"{{{DAILY}}}", f"{{{DAILY}, missed: skip}}"))


@pytest.mark.parametrize(
    ("head", "limit"),
    [
        ("priority: low", None),
        ("events: [{type: a}]", None),
        ("schedules: [{cron: '@daily'}]", 1),
        ("schedules: [{cron: '@daily'}]\nmax_active_runs: 3", 3),
        ("mode: continuous", 1),
    ],
)
def test_a_scheduled_or_continuous_workflow_has_one_run_at_a_time_unless_told(head, limit):
    assert definitions(headed(head))[0].run_limit == limit


def test_a_scheduled_workflow_needs_a_value_for_each_parameter():
    assert problems(headed("params: {file: {}}\nmode: continuous")) == []  # `start` gives it
    text = headed("params: {file: {}}\nschedules: [{cron: '@daily'}]")
    assert only_problem(text).startswith('f:3: parameter "file" needs a value')
    assert problems(text, catalog_of("kind: Workspace\nparams: {file: a}")) == []


def test_all_that_a_continuous_workflow_cannot_have_is_reported_at_once():
    head = (
        "mode: continuous\nschedules: [{cron: '@daily'}]\nevents: [{type: a}]\nmax_active_runs: 2"
    )
    jobs = (
        "- {name: a, type: wait, until: '6:00'}\n- {name: b, type: bash, script: x, for_each: [1]}"
    )
    found = problems(headed(head, jobs))
    assert [problem[2] for problem in found] == list("456899")
    assert all("continuous" in problem for problem in found)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("country: Germany", "Give its ISO 3166 code"),
        ("subdivision: XY\ncountry: DE", 'DE has no subdivision "XY". Use BB, BE'),
        ("subdivision: BY", 'but no "country"'),
        ("country: IL", 'Write "country_week: true" for that week, or "weekdays: mon-fri"'),
        ("country_week: true", 'but no "country"'),
        ("country_week: true\ncountry: IL\nweekdays: mon-fri", "Keep one of them"),
        ("weekdays: []", "has no business day"),
        ("holidays: [24.12.2027]", "must be a date such as 2027-12-24"),
        ("workdays: 2027-12-24\nholidays: [2027-12-24]", "has 2027-12-24 in both"),
    ],
)
def test_a_bad_calendar_is_refused_once_and_not_again_for_its_users(keys, cause):
    user = scheduled(f"{{{DAILY}, calendar: c}}")
    problem = only_problem(f"kind: Calendar\nname: c\n{keys}\n---\n{user}")
    assert problem.startswith("f:3: ") and cause in problem


def test_norway_is_a_country_and_not_false():
    assert problems("kind: Calendar\nname: c\ncountry: no") == []


def test_a_check_loads_no_library_that_its_files_have_no_use_for():
    code = (
        "import sys; from headrace.checks.validation import check;"
        "from headrace.definitions.parsing.loader import load;"
        "assert not check(load(sys.argv[1], 'f').documents, None);"
        "assert not {'cronsim', 'holidays', 'apprise'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, scheduled(f"{{{DAILY}}}")], check=True)
