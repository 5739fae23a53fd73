"""Reads and writes JSON whose numbers keep every digit, as they were written."""

import json
from typing import Any, NoReturn

from headrace.templates.values.conversions import Numeral
from headrace_executor.output.cells import RepeatedKeyError, object_of


def parse(text: str) -> Any:
    """Raises ValueError, whose text follows "it"."""
    try:
        return json.loads(
            text, parse_float=Numeral, parse_constant=refuse, object_pairs_hook=object_of
        )
    except RepeatedKeyError:
        raise ValueError("has an object that repeats a key") from None
    except RecursionError:
        raise ValueError("is nested too deep") from None
    except (ValueError, ArithmeticError) as error:
        raise ValueError(f"is not JSON ({error})") from None


def refuse(constant: str) -> NoReturn:
    raise ValueError(f"JSON has no {constant}")


def written(value: Any) -> str:
    if isinstance(value, str):
        return json.encoder.encode_basestring(value)
    if isinstance(value, list):
        return f"[{','.join(map(written, value))}]"
    if isinstance(value, dict):
        members = (f"{written(key)}:{written(member)}" for key, member in value.items())
        return f"{{{','.join(members)}}}"
    return value.text if isinstance(value, Numeral) else json.dumps(value)
