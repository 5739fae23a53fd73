"""The text of a 32-bit float, which drivers hand over widened: 0.1 as 0.10000000149011612."""

import json
import math
from array import array


def text_of_single(value: float) -> str:
    """With no more digits than tell it from its neighbours. Nine always do."""
    if not math.isfinite(value):
        return json.dumps(value)
    nearby = (float(f"{value:.{digits}g}") for digits in range(6, 10))
    return str(next(short for short in nearby if array("f", [short])[0] == value))
