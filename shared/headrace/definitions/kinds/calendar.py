"""A business calendar: which days are worked."""

from datetime import date
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from headrace.definitions.fields import Model, Name, Text, as_list
from headrace.definitions.hints import Hint
from headrace.definitions.times import Day, Weekdays

MOST_DATES = 10_000


def in_order(days: list[date]) -> list[date]:
    return sorted(set(days))


def as_code(country: str) -> str:
    return country.strip().upper()


Dates = Annotated[
    list[Day], Field(max_length=MOST_DATES), BeforeValidator(as_list), AfterValidator(in_order)
]


class Calendar(Model):
    """Which days are business days, for schedules and expressions."""

    kind: Literal["Calendar"]
    name: Name
    """The name that schedules and expressions refer to it by."""
    description: Text | None = None
    weekdays: Annotated[Weekdays | None, Hint.MAIN] = None
    """The working week. Default: Monday to Friday."""
    country: Annotated[Annotated[Text, AfterValidator(as_code)] | None, Hint.MAIN] = None
    """An ISO 3166 code such as `DE`. Its public holidays are days off."""
    subdivision: Text | None = None
    """A state or province of that country, such as `BY`, with holidays of its own."""
    country_week: bool = False
    """If true, the working week is that of the `country`, in place of `weekdays`."""
    holidays: Annotated[Dates, Hint.MAIN] = []
    """More dates that are days off."""
    workdays: Dates = []
    """Dates that are business days, even on a weekend or a holiday."""
