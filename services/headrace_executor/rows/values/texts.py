"""Text, bytes and UUIDs."""

import contextlib
import json
import re
import uuid

from headrace_executor.output.cells import RepeatedKeyError, object_of
from headrace_executor.rows.columns import Kind, Type
from headrace_executor.rows.source import MisfitError
from headrace_executor.rows.values import datetimes

WORDS = {"t": "true", "f": "false"}
HEX = re.compile(r"\\x(?:[0-9a-fA-F]{2}|(?!))*+")
UUID = "-".join(f"[0-9a-f]{{{length}}}" for length in (8, 4, 4, 4, 12))
ANY_UUID = re.compile(rf"\{{?{UUID.replace('}-', '}-?')}\}}?", re.IGNORECASE)
REWORDED = (Kind.BOOLEAN, Kind.BYTES, Kind.INSTANT, Kind.ARRAY)
"""The kinds that a text column gets in another form than they travel in."""
BEYOND_THREE_BYTES = re.compile(r"[\U00010000-\U0010ffff]")
LONGEST_PATTERN = 2**31 - 2
ONE_KEY_AT_MOST = r"[^:\t\n]*+:?[^:\t\n]*+"
KEY_CHECK = json.JSONDecoder(object_pairs_hook=object_of, parse_int=len, parse_float=len)


def bytes_in(text: str, source: Type) -> bytes:
    is_hex = source.kind is Kind.BYTES and HEX.fullmatch(text)
    return bytes.fromhex(text[2:]) if is_hex else text.encode()


def worded(text: str, source: Type) -> str:
    if source.kind is Kind.BOOLEAN:
        return WORDS.get(text, text)
    if source.kind is Kind.INSTANT and not source.loose and text not in datetimes.NON_FINITE:
        with contextlib.suppress(MisfitError):
            return datetimes.as_datetime(text, source, Type(Kind.INSTANT)) + ":00"
    if source.kind is Kind.BYTES:
        try:
            return bytes_in(text, source).decode()
        except UnicodeDecodeError:
            raise MisfitError("is bytes that are not UTF-8 text") from None
    return text


def as_text(text: str, source: Type, target: Type) -> str:
    text = worded(text, source)
    # Where the padding is given back, a text that fills the column keeps its spaces.
    fills = len(text) == target.size and target.database.returns_padding
    if target.padded and (source.padded or fills):
        text = text.rstrip(" ")
    elif target.padded and text.endswith(" "):
        raise MisfitError("ends in a space, which the column would drop")
    if target.size is not None and len(text) > target.size:
        raise MisfitError(f"has {len(text):,} characters, and the column holds {target.size:,}")
    if target.scale is not None:
        datetimes.check_fraction(text, target)
    if target.choices and not is_chosen(text, target):
        raise MisfitError("is not one of the column's values")
    if target.unique_keys:
        check_keys(text)
    return text


def check_keys(document: str) -> None:
    try:
        KEY_CHECK.decode(document)
    except RepeatedKeyError:
        raise MisfitError("repeats a key, of which the column would keep only the last") from None
    except (ValueError, RecursionError):
        pass  # the database says what is wrong with it


def is_chosen(text: str, target: Type) -> bool:
    """MySQL would take a number for a position."""
    shown = BEYOND_THREE_BYTES.sub("?", text) if target.database.narrow_choices else text
    if target.declared.startswith("set("):
        return not text or set(shown.split(",")) <= set(target.choices)
    return text in target.choices or shown in target.choices


def plain_text(source: Type, target: Type) -> str | None:
    if source.kind in REWORDED or target.choices or target.scale is not None:
        return None
    if target.unique_keys:
        return ONE_KEY_AT_MOST
    most = "" if target.size is None else min(target.size, LONGEST_PATTERN)
    return rf"[^\t\n]{{0,{most}}}+" + ("(?<! )" if target.padded else "")


def travels_as_bytes(source: Type, target: Type) -> bool:
    """Where text and bytes are kept in the same types, only the target tells which it is."""
    return (
        source.kind is Kind.TEXT and target.kind is Kind.BYTES and source.database.text_holds_bytes
    )


def as_bytes(text: str, source: Type, target: Type) -> str:
    is_from_file = source.kind is Kind.TEXT and source.loose and not source.declared
    source = Type(Kind.BYTES) if is_from_file or travels_as_bytes(source, target) else source
    is_packed = source.kind is Kind.UUID and target.size == 16
    data = uuid.UUID(as_uuid(text, source, source)).bytes if is_packed else bytes_in(text, source)
    if target.size and (len(data) > target.size or (target.padded and len(data) < target.size)):
        raise MisfitError(f"has {len(data):,} bytes, and the column {target.size:,}")
    return f"\\x{data.hex()}"


def as_uuid(text: str, source: Type, target: Type) -> str:
    digits = text.removeprefix("\\x") if source.kind is Kind.BYTES else text
    if not ANY_UUID.fullmatch(digits):
        raise MisfitError(f"is not {Kind.UUID.value}")
    return str(uuid.UUID(digits))
