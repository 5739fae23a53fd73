import dataclasses
import enum
import functools
import math
import re
import uuid
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, NewType, Optional, TypedDict

import pydantic
import pytest

from headrace_executor.scripts.launcher.arguments import bound
from headrace_executor.scripts.launcher.start import CallError

if TYPE_CHECKING:
    import datetime as dt  # noqa: F401
    from decimal import Decimal as Money

    from only_stubs import Client  # noqa: F401


class Color(enum.Enum):
    RED = "red"
    TWO = 2


@dataclasses.dataclass
class Window:
    start: "date"
    full: bool = False


class Options(TypedDict):
    dry: bool


class Settings(pydantic.BaseModel):
    dry: bool


def given(annotation, value, secrets=()):
    def function(x): ...

    function.__annotations__["x"] = annotation
    return bound("m:f", function, {"x": value}, list(secrets))[1]["x"]


DAY = date(2027, 1, 4)
ID = uuid.UUID(int=7)


@pytest.mark.parametrize(
    ("annotation", "value", "expected"),
    [
        (bool, "false", False),
        (bool, " No ", False),
        (bool, "TRUE", True),
        (bool, 0, False),
        (bool | str, "false", False),
        (bool | str, "auto", "auto"),
        (int, "007", 7),
        (int, 3.0, 3),
        (int, str(2**80), 2**80),
        (int | str, "007", "007"),
        (int | float, "2.5", 2.5),
        (float | int, str(2**80 + 1), 2**80 + 1),
        (float | int, "2.5", 2.5),
        (float, 2, 2.0),
        (float, "-Infinity", -math.inf),
        (Decimal, "1.10", Decimal("1.10")),
        (Decimal, 0.1, Decimal("0.1")),
        (str, 42, "42"),
        (str, "false", "false"),
        (bytes, "é", "é".encode()),
        (date, "2027-01-04", DAY),
        (date, 20270104, DAY),
        (date, "2027-01-04 00:00:00", DAY),
        (datetime, "2027-01-04T02:30:00.5Z", datetime(2027, 1, 4, 2, 30, 0, 500_000, UTC)),
        (time, "02:30", time(2, 30)),
        (timedelta, "1h30m", timedelta(minutes=90)),
        (timedelta, 1.5, timedelta(seconds=1.5)),
        (Path, "out/a.csv", Path("out/a.csv")),
        (uuid.UUID, str(ID), ID),
        (Color, "red", Color.RED),
        (Color, "2", Color.TWO),
        (Literal[1, "a", False], "false", False),
        (Optional[int], "", None),  # noqa: UP045
        (str | None, "", ""),
        (date | None, None, None),
        (list[int], '["1", 2]', [1, 2]),
        (list[Decimal], "[12345678901234567.89]", [Decimal("12345678901234567.89")]),
        (list[float], "[0.10000000000000001]", [0.1]),
        (dict, '{"a": [0.10000000000000001]}', {"a": [0.1]}),
        (tuple[date, bool], ["2027-01-04", "false"], (DAY, False)),
        (set[int], [1, "1"], {1}),
        (dict[int, bool], {"1": "false"}, {1: False}),
        (Window, {"start": "2027-01-04", "full": "false"}, Window(DAY)),
        (Options, '{"dry": "false"}', {"dry": False}),
        (Settings, {"dry": "false"}, Settings(dry=False)),
        (Annotated[bool, "a flag"], "false", False),
        (NewType("Count", int), "3", 3),
        (Any, "false", "false"),
        ("dt.date | None", "2027-01-04", DAY),
        (list["Money"], ["1.5"], [Decimal("1.5")]),
        ("bool | Client", "false", False),
        ("Client", "x", "x"),
    ],
)
def test_a_value_gets_the_type_of_its_annotation(annotation, value, expected):
    assert repr(given(annotation, value)) == repr(expected)


@pytest.mark.parametrize(
    ("annotation", "value", "error"),
    [
        (bool, "maybe", 'm:f needs true or false as "x", not "maybe"'),
        (bool, "", "true or false"),
        (int, "2.5", "a whole number"),
        (int, True, "a whole number"),
        (int, "NaN", "a whole number"),
        (int, "1e999999999", "a whole number"),
        (int, None, "not null"),
        (float, "1e999", "a number"),
        (str, 3.10, "put it in quotes"),
        (date, "2027-01-04 02:30:00", "a date such as"),
        (date, "04/01/2027", "a date such as"),
        (datetime, "2027-01-04T02:30:00.123456789", "a time such as"),
        (Path, "", "a path"),
        (Color, "blue", 'one of "red", 2'),
        (list[str], "eu", "a list"),
        (list[int] | None, [1, "b"], 'a whole number as "x[1]"'),
        (dict[int, str], {"1": "a", "01": "b"}, 'from the others once converted as "x.01"'),
        (Window, {}, 'Window needs "x.start"'),
        (Window, {"start": "2027-01-04", "ful": 1}, 'no parameter "ful". It takes start, full'),
    ],
)
def test_a_value_that_does_not_fit_is_refused(annotation, value, error):
    with pytest.raises(CallError, match=re.escape(error)):
        given(annotation, value)


def test_an_error_quotes_no_part_of_a_secret():
    secret = '{"port": "hunter2"}'
    with pytest.raises(CallError, match=r'as "x\.port", not what it is given'):
        given(dict[str, int], secret, [secret])


def test_a_default_stands_in_for_an_annotation():
    def function(dry=False, limit=10, rate=1, name="x", mode=False, other=None): ...

    values = {"dry": "false", "limit": "5", "rate": "0.5", "name": "7", "mode": "a", "other": "1"}
    expected = {"dry": False, "limit": 5, "rate": 0.5, "name": "7", "mode": "a", "other": "1"}
    assert bound("m:f", function, values, []) == ([], expected)


def test_every_kind_of_parameter_is_found_behind_a_decorator():
    @functools.cache
    def function(a: int, b: int = 2, /, *more, c: "Money" = None, **rest: bool): ...  # noqa: RUF013

    values = {"a": "1", "c": None, "d": "false"}
    assert bound("m:f", function, values, []) == ([1, 2], {"c": None, "d": False})
    with pytest.raises(CallError, match='m:f needs "a", which "with" does not give'):
        bound("m:f", function, {}, [])
