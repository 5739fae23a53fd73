"""The kinds of field that definitions are made of."""

import re
from datetime import timedelta
from enum import Enum
from functools import cache
from typing import Annotated
from zoneinfo import ZoneInfo

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    PlainSerializer,
    WithJsonSchema,
    model_validator,
)
from pydantic.fields import FieldInfo

from headrace.definitions.name_characters import LETTERS
from headrace.definitions.problems import quoted
from headrace.definitions.uses import Use, marked_uses
from headrace.snapshots import SHA256

UNITS = {"d": 86_400_000, "h": 3_600_000, "m": 60_000, "s": 1000, "ms": 1}
LONGEST_DURATION = timedelta(days=3650)
LARGEST_COUNT = 1_000_000

NAME = re.compile(rf"[{LETTERS}-]{{1,64}}")
WORD = rf"[^\W\d][{LETTERS}]*+"
IDENTIFIER = re.compile(rf"{WORD}(?:\.{WORD}|(?!))*+")
SEALED_PREFIX = "sealed."
"""Starts the name of each secret that Headrace made from a credential written in a definition."""
DURATION_TERM = r"([0-9]++(?:\.[0-9]++)?) *(ms|[dhms]) *"


class Model(BaseModel):
    """Something that users write. An unknown key is an error."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, use_attribute_docstrings=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _without_empty_keys(cls, data: object) -> object:
        """A key with nothing after it is as if it were not there."""
        if not isinstance(data, dict) or None not in data.values():
            return data
        keys = keys_of(cls)
        return {key: value for key, value in data.items() if value is not None or key not in keys}

    def uses(self) -> list[Use]:
        """The other definitions that it names: those in its fields that are marked `Names`."""
        return list(marked_uses(self))


@cache
def keys_of(model: type[Model]) -> dict[str, FieldInfo]:
    """Its fields, by the names that users write."""
    return {field.alias or name: field for name, field in model.model_fields.items()}


class Language(Enum):
    """Marks a field as a template, and says how values are written into it."""

    TEXT = "text"
    CONDITION = "condition"
    BASH = "bash"
    PYTHON = "python"
    SQL = "sql"
    PRQL = "prql"
    URL = "url"
    SECRET_URL = "secret_url"
    """A URL whose own text is stored in secrets, which go back in as they were written."""
    HEADER = "header"
    JSON = "json"
    NAME = "name"
    TABLE = "table"
    FILE = "file"
    """The name of an uploaded file, or an s3:// or sftp:// path."""
    PATTERN = "pattern"
    """The same, or a pattern that matches such files. No outside value becomes a wildcard."""
    PROGRAM = "program"
    """A file that is executed, so no value from outside may choose it."""
    REQUIREMENT = "requirement"
    """A Python package, by name or URL. No outside value may choose it either."""

    @property
    def is_file(self) -> bool:
        return self in (Language.FILE, Language.PATTERN, Language.PROGRAM)


def as_text(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, int | float) else value


def as_list(value: object) -> object:
    return [value] if isinstance(value, str | int | float) else value


def as_lower(value: object) -> object:
    return value.lower() if isinstance(value, str) else value


def valid_name(name: str) -> str:
    if not NAME.fullmatch(name):
        raise ValueError("must be 1 to 64 letters, digits, - and _")
    return name


def valid_dotted_name(name: str) -> str:
    if not NAME.fullmatch(name.replace(".", "_")):
        raise ValueError("must be 1 to 64 letters, digits, dots, - and _")
    return name


def valid_variable_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        raise ValueError("must be letters A to Z, digits and _, and not start with a digit")
    return name


def valid_header_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+", name):
        raise ValueError("must be a header's name such as Content-Type, with no space or colon")
    return name


def valid_digest(digest: str) -> str:
    if not SHA256.fullmatch(digest):
        raise ValueError("must be the 64 hexadecimal digits that `apply` gave it")
    return digest


def valid_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(f"must be a time zone such as Europe/Berlin, not {quoted(name)}") from None
    return name


def parse_duration(value: object) -> timedelta:
    if isinstance(value, timedelta):
        return value
    text = str(value).strip().lower() if isinstance(value, str | int | float) else ""
    if re.fullmatch(r"[0-9]++(\.[0-9]++)?", text):
        text += "s"
    if not re.fullmatch(f"(?:{DURATION_TERM}|(?!))++", text):
        raise ValueError("must be a duration such as 90s, 5m, 1h30m or 2d")
    millis = sum(float(count) * UNITS[unit] for count, unit in re.findall(DURATION_TERM, text))
    if millis > LONGEST_DURATION / timedelta(milliseconds=1):
        raise ValueError(f"must be at most {format_duration(LONGEST_DURATION)}")
    if 0 < millis < 1:
        raise ValueError("must be 0, or at least 1ms")
    return timedelta(milliseconds=round(millis))


def valid_poll_interval(interval: timedelta) -> timedelta:
    if not timedelta(seconds=1) <= interval <= timedelta(hours=1):
        raise ValueError("must be from 1s to 1h")
    return interval


def format_duration(duration: timedelta) -> str:
    rest, text = round(duration.total_seconds() * 1000), ""
    for unit, size in UNITS.items():
        count, rest = divmod(rest, size)
        text += f"{count}{unit}" if count else ""
    return text or "0s"


Text = Annotated[str, BeforeValidator(as_text)]
Name = Annotated[Text, AfterValidator(valid_name)]
DottedName = Annotated[Text, AfterValidator(valid_dotted_name)]
VariableName = Annotated[str, AfterValidator(valid_variable_name)]
HeaderName = Annotated[str, AfterValidator(valid_header_name)]
Texts = Annotated[list[Text], BeforeValidator(as_list)]
Digest = Annotated[Text, AfterValidator(valid_digest)]
Zone = Annotated[str, AfterValidator(valid_zone)]
Duration = Annotated[
    timedelta,
    BeforeValidator(parse_duration),
    PlainSerializer(format_duration, when_used="json"),
    WithJsonSchema({"type": ["string", "number"], "examples": ["90s", "5m", "1h30m", "2d"]}),
]
PollInterval = Annotated[Duration, AfterValidator(valid_poll_interval)]
