from datetime import date, timedelta

import pytest

from tests.unit.templates.scopes import failure, text

NEW_YORK = "America/New_York"


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("y yy yyy yyyyy", "2024 24 2024 02024"),
        ("M MM MMM MMMM MMMMM", "3 03 Mar March March"),
        ("H k K h a aaaa", "0 24 0 12 AM AM"),
        ("S SSSS", "45 0045"),
        ("u uu E EEEE", "7 07 Sun Sunday"),
        ("z zzzz Z ZZZZ", "EST EST -0500 -0500"),
        ("'' '''' 'a''b' 'Q'", "' '' a'b Q"),
    ],
)
def test_a_pattern_prints_as_simple_date_format_does(pattern, expected):
    template = f'#{{Job.getPlanTime("{pattern}")}}'
    assert text(template, at="2024-03-03T00:05:06.045", timezone=NEW_YORK) == expected


def test_quoted_letters_do_not_decide_the_week_year():
    template = """#{Job.getPlanTime("YYYY'd'ww")} #{Job.getPlanTime("YYYY'w'")}"""
    assert text(template, at="2023-12-31") == "2024d01 2023w"


@pytest.mark.parametrize("pattern", ["yyyy-MM-ddTHH", "LL", "XXXX", "'open"])
def test_a_bad_pattern_is_an_error_even_in_a_branch_not_taken(pattern):
    assert "pattern" in str(failure(f'#{{true ? 1 : Job.getPlanTime("{pattern}")}}'))


@pytest.mark.parametrize(
    ("written", "pattern", "expected"),
    [
        ("990102", "yyMMdd", "2099-01-02 00:00:00.000"),
        ("2024-3-1 rest", "YYYY-MM-dd", "2024-03-01 00:00:00.000"),
        ("1 march 2024", "d MMM yyyy", "2024-03-01 00:00:00.000"),
        ("12:05 am", "hh:mm a", "1970-01-01 00:05:00.000"),
        ("1:02:03.4 PM", "h:m:s.S a", "1970-01-01 13:02:03.004"),
        ("12:00+0530", "HH:mmZ", "1970-01-01 01:30:00.000"),
        ("12:00+05:30", "HH:mmX", "1970-01-01 01:30:00.000"),
        ("2024-03-10 02:30", "yyyy-MM-dd HH:mm", "2024-03-10 03:30:00.000"),
    ],
)
def test_a_date_is_read_by_its_pattern(written, pattern, expected):
    parsed = f"DateUtil.parseDate('{written}', '{pattern}')"
    template = f"#{{DateUtil.format({parsed}, 'yyyy-MM-dd HH:mm:ss.SSS')}}"
    assert text(template, timezone=NEW_YORK) == expected


@pytest.mark.parametrize(
    ("written", "pattern", "message"),
    [
        ("2023-02-29", "yyyy-MM-dd", "no such date"),
        ("24:00", "HH:mm", "no such date"),
        ("13 PM", "hh a", "no such date"),
        ("2024/03", "yyyy-MM", "at character 5"),
        ("20243", "yyyyMMdd", "does not fit"),
        ("Fri", "EEE", "only with the letters"),
    ],
)
def test_an_impossible_or_unfitting_date_is_an_error(written, pattern, message):
    assert message in str(failure(f"#{{DateUtil.parseDate('{written}', '{pattern}')}}"))


def test_a_skipped_wall_time_moves_later_by_the_gap():
    assert text("$[dd hh24:mi+1]", at="2024-03-09T02:30", timezone=NEW_YORK) == "10 03:30"


def test_adding_nothing_keeps_the_second_of_a_repeated_hour():
    second = "DateUtil.addHours(now(), 1)"
    template = f"#{{date_to_str(add_month(add_day({second}, 0), 0), 'HH:mm X')}}"
    assert text(template, at="2024-11-03T01:30", timezone=NEW_YORK) == "01:30 -05"


def test_dates_compare_by_instant_in_a_repeated_hour():
    template = "#{DateUtil.addMinutes(now(), 45) > now() && DateUtil.addHours(now(), 1) != now()}"
    assert text(template, at="2024-11-03T01:30", timezone=NEW_YORK) == "true"


def test_the_last_hour_is_elapsed_time():
    assert text("#{Job.getLastHour('HH')}", at="2024-03-10T03:30", timezone=NEW_YORK) == "01"


@pytest.mark.parametrize("day", [date(2024, 3, 1) + timedelta(n) for n in range(7)])
def test_previous_workdays_and_days_off_are_counted_back_from_the_plan_date(day):
    earlier = [day - timedelta(back) for back in range(1, 60)]
    for function, working in (("getPreviousWorkday", True), ("getPreviousNonWorkday", False)):
        expected = [str(each) for each in earlier if (each.weekday() < 5) == working][:12]
        found = [text(f"#{{Job.{function}({n},'yyyy-MM-dd')}}", at=str(day)) for n in range(1, 13)]
        assert found == expected


def test_a_workday_before_the_calendar_is_null_and_the_zeroth_is_an_error():
    assert text("#{empty Job.getPreviousWorkday(99999999, 'dd')}") == "true"
    assert "from 1" in str(failure("#{Job.getPreviousWorkday(0, 'dd')}"))


def test_short_forms_take_any_separator_and_move_by_their_smallest_unit():
    template = "${dd/mm/yyyy+1} ${mm.yy-2*6} ${yyyy_mm} $[add_months(yy mm,+2)] $[dd-7*2/24]"
    assert text(template) == "01/03/2024 02.23 2024_02 24 05 29"


@pytest.mark.parametrize(
    "form", ["$[yyyy - 1]", "$[ADD_MONTHS(yyyy,1)]", "$[add_months(yyyy)]", "$[yyyy--mm]", "$[mid]"]
)
def test_anything_else_after_a_recognised_opener_is_an_error(form):
    assert "write $[format]" in str(failure(form))


@pytest.mark.parametrize(
    "template",
    ["${yyyy+8000}", "$[dd-99999999999999999999/24]", f"#{{add_month(now(), 1{'0' * 99})}}"],
)
def test_a_date_beyond_the_calendar_is_an_error(template):
    assert "years 1 to 9999" in str(failure(template))


@pytest.mark.parametrize(
    ("written", "letter"),
    [("03:00:10 PM", "a"), ("12:00 am", "a"), ("03:00:10.5+08:00", "XXX"), ("03:00 -0500", "XXX")],
)
def test_a_pattern_may_not_stop_before_what_changes_the_time(written, letter):
    assert f"Add {letter} to" in str(failure(f"#{{DateUtil.parseDate('{written}', 'HH:mm')}}"))


@pytest.mark.parametrize("written", ["03:00:10", "03:00 AM", "03:00:10Z", "03:00 sharp"])
def test_a_pattern_may_stop_before_what_does_not(written):
    assert text(f"#{{DateUtil.parseDate('{written}', 'HH:mm')}}") == "1970-01-01 03:00:00"
