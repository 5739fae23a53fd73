import pytest

from headrace.definitions.fields import Language
from headrace.templates.analysis.scope_needs import needs
from headrace.templates.render.renderer import Renderer
from headrace.templates.scope import Event, Scope
from tests.unit.schedules.timetables import calendar
from tests.unit.templates.scopes import failure, layers, scope, text

EVENT = Event(id="7", source="shop", type="orders.landed", data={"path": "é; drop", "n": [1.5]})
# The Tuesday after Easter.
EASTER = {"at": "2027-03-30T02:30", "calendars": {"office": calendar(country="DE")}}


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("Event.id", "7"),
        ("Event.source", "shop"),
        ("Event.type", "orders.landed"),
        ("Event.data['path']", "é; drop"),
        ("Event.data.n[0] * 2", "3"),
        ("empty Event.data.absent", "true"),
        ("Job.eventData", '{"path":"é; drop","n":[1.5]}'),
    ],
)
def test_all_of_the_event_is_outside_text(expression, expected):
    value = Renderer(scope(event=EVENT)).value(f"#{{{expression}}}")
    assert (value.text, value.outside) == (expected, True)


def test_an_events_text_is_never_code_or_a_template():
    assert "outside" in str(failure("select #{Event.data.path}", Language.SQL, event=EVENT))
    assert text("#{Job.eventData}", event=EVENT.model_copy(update={"data": "${a}"})) == "${a}"


@pytest.mark.parametrize(
    ("function", "count", "by_the_week", "by_the_calendar"),
    [
        ("PreviousWorkday", 1, "03-29", "03-25"),
        ("PreviousWorkday", 3, "03-25", "03-23"),
        ("PreviousNonWorkday", 1, "03-28", "03-29"),
        ("NextWorkday", 27, "05-06", "05-07"),
        ("NextNonWorkday", 3, "04-10", "04-10"),
    ],
)
def test_days_are_counted_by_the_named_calendar_else_the_schedules_else_the_week(
    function, count, by_the_week, by_the_calendar
):
    unnamed = f"#{{Job.getCalendar{function}({count}, 'MM-dd')}}"
    assert text(unnamed, **EASTER) == by_the_week
    assert text(unnamed, calendar="office", **EASTER) == by_the_calendar
    assert text(unnamed.replace("(", "('office', "), **EASTER) == by_the_calendar


def test_the_previous_workday_follows_the_schedules_calendar_in_a_scope_that_was_sent():
    sent = scope(calendar="office", event=EVENT, **EASTER).model_dump_json()
    template = "#{Job.getPreviousWorkday(1, 'dd HH:mm')} #{Event.id}"
    assert text(template, within=Scope.model_validate_json(sent)) == "25 02:30 7"


def test_a_day_that_the_calendar_does_not_have_is_null():
    calendars = {"c": calendar(weekdays=[], workdays=["2024-03-04"])}
    template = "#{empty Job.getCalendarNextWorkday('c', COUNT, 'dd')}"
    found = [text(template.replace("COUNT", n), calendars=calendars) for n in ("1", "2", "9" * 20)]
    assert found == ["false", "true", "true"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("'ofice', 1, 'dd'", 'Did you mean "office"?'),
        ("'office', 0, 'dd'", "counted from 1"),
        ("'office', 1000000, 'dd'", "too much work"),
        ("1", "takes 2 to 3 arguments"),
    ],
)
def test_a_count_of_workdays_that_cannot_be_made_says_why(arguments, cause):
    assert cause in str(failure(f"#{{Job.getCalendarNextWorkday({arguments})}}", **EASTER))


@pytest.mark.parametrize(
    ("value", "event", "calendars"),
    [
        ("#{Job.planTime}", False, False),
        ("#{Event.id}", True, False),
        ("#{Job.eventData}", True, False),
        ("#{Job.getPreviousWorkday(1, 'dd')}", False, True),
        ("#{Job.getCalendarNextWorkday(Event.type, 1, 'dd')}", True, True),
    ],
)
def test_the_event_and_calendars_are_needed_also_through_a_parameter(value, event, calendars):
    found = needs([("${p}", Language.TEXT)], layers(workflow={"p": value}), "${}")
    assert (found.event, found.calendars) == (event, calendars)
