"""The kinds of field that definitions are made of."""

import re
from datetime import timedelta
from enum import Enum
from typing import Annotated
from zoneinfo import ZoneInfo

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    PlainSerializer,
    WithJsonSchema,
)

UNITS = {"d": 86_400_000, "h": 3_600_000, "m": 60_000, "s": 1000, "ms": 1}
LONGEST_DURATION = timedelta(days=3650)


class Model(BaseModel):
    """Something that users write. An unknown key is an error."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, use_attribute_docstrings=True, defer_build=True
    )


class Language(Enum):
    """Marks a field as a template, and says how values are written into it."""

    TEXT = "text"
    CONDITION = "condition"
    BASH = "bash"
    PYTHON = "python"
    SQL = "sql"
    URL = "url"
    HEADER = "header"
    JSON = "json"
    NAME = "name"


def as_text(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, int | float) else value


def valid_name(name: str) -> str:
    if not re.fullmatch(r"[\w-]{1,64}", name):
        raise ValueError("a name has 1 to 64 letters, digits, - and _")
    return name


def valid_dotted_name(name: str) -> str:
    if not re.fullmatch(r"[\w.-]{1,64}", name):
        raise ValueError("a name has 1 to 64 letters, digits, -, _ and .")
    return name


def valid_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(f'"{name}" is not a time zone such as Europe/Berlin') from None
    return name


def parse_duration(value: object) -> timedelta:
    if isinstance(value, timedelta):
        return value
    text = str(value).replace(" ", "").lower()
    if re.fullmatch(r"\d+(\.\d+)?", text):
        text += "s"
    term = r"(\d+(?:\.\d+)?)(ms|[dhms])"
    if not re.fullmatch(f"(?:{term})+", text):
        raise ValueError(f'"{value}" is not a duration such as 90s, 5m, 1h30m or 2d')
    seconds = sum(float(count) * UNITS[unit] for count, unit in re.findall(term, text)) / 1000
    if seconds > LONGEST_DURATION.total_seconds():
        raise ValueError(f"a duration is at most {format_duration(LONGEST_DURATION)}")
    return timedelta(seconds=seconds)


def format_duration(duration: timedelta) -> str:
    rest, text = round(duration.total_seconds() * 1000), ""
    for unit, size in UNITS.items():
        count, rest = divmod(rest, size)
        text += f"{count}{unit}" if count else ""
    return text or "0s"


Text = Annotated[str, BeforeValidator(as_text)]
Name = Annotated[Text, AfterValidator(valid_name)]
DottedName = Annotated[Text, AfterValidator(valid_dotted_name)]
Zone = Annotated[str, AfterValidator(valid_zone)]
Duration = Annotated[
    timedelta,
    BeforeValidator(parse_duration),
    PlainSerializer(format_duration, when_used="json"),
    WithJsonSchema({"type": ["string", "number"], "examples": ["90s", "5m", "1h30m", "2d"]}),
]
