"""Keeps the numbers that go into MySQL's own JSON, which holds only 64-bit integers and floats.

Its parser also reads about one in eight long fractions as a neighbouring float. Most floats have
another spelling that it reads right, and only the server can tell which.
"""

import asyncio
import re
from collections.abc import Iterable, Iterator
from decimal import Decimal

from headrace_executor.databases.generic.session import Session
from headrace_executor.rows import lines
from headrace_executor.rows.source import MisfitError

# Up to 15 digits and with no exponent, a number is always read right.
DOUBTFUL = re.compile(rb"[0-9.]{16}|[0-9][eE]")
TOKEN = re.compile(
    r'"(?:[^"\\]++|\\.|(?!))*+"?|(-?[0-9]++(?:\.[0-9]++)?(?:[eE][+-]?[0-9]++)?)', re.DOTALL
)
WHOLE = re.compile(r"-?[0-9]{1,20}")
INTEGERS = range(-(2**63), 2**64)
NUMBERS_A_QUESTION = 10_000


async def with_exact_numbers(session: Session, batch: bytes, cells: list[int], width: int) -> bytes:
    """`cells` are those that go into JSON columns."""
    columns = lines.split(batch, width)
    for cell in cells:
        numbers = await asyncio.to_thread(doubtful_in, columns[cell])
        spellings = await spellings_for(session, list(numbers))
        if lost := next((number for number in numbers if number not in spellings), None):
            why = "has a number that MySQL's JSON would round, as a longtext column would not"
            raise MisfitError(why, lines.value_at(batch, numbers[lost], cell), cell, numbers[lost])
        if changes := {old: new for old, new in spellings.items() if old != new}:
            columns[cell] = await asyncio.to_thread(respelled, columns[cell], changes)
    return lines.joined(columns)


def doubtful_in(documents: list[bytes]) -> dict[str, int]:
    """Each number, with the first row that has it."""
    found: dict[str, int] = {}
    for row, document in enumerate(documents):
        if DOUBTFUL.search(document):
            for number in TOKEN.findall(lines.text_of(document)):
                is_kept = WHOLE.fullmatch(number) and int(number) in INTEGERS
                if not is_kept and DOUBTFUL.search(number.encode()):
                    found.setdefault(number, row)
    return found


def respelled(documents: list[bytes], changes: dict[str, str]) -> list[bytes]:
    def one(document: bytes) -> bytes:
        text = TOKEN.sub(lambda token: changes.get(token[0], token[0]), lines.text_of(document))
        return lines.cell_of(text)

    return [one(each) if DOUBTFUL.search(each) else each for each in documents]


async def spellings_for(session: Session, numbers: list[str]) -> dict[str, str]:
    """Those that the server would change however they are spelled are left out."""
    floats = [number for number in numbers if is_float(number)]
    found = await read_right(session, ((number, number) for number in floats))
    misread = [number for number in floats if number not in found]
    return found | await read_right(session, ((n, s) for n in misread for s in spellings_of(n)))


def is_float(number: str) -> bool:
    is_plausible = len(number.lower().partition("e")[2]) < 6
    return is_plausible and Decimal(repr(float(number))) == Decimal(number)


def spellings_of(number: str) -> Iterator[str]:
    """As a whole number and a power of ten, which the server multiplies or divides."""
    for decimals in range(16, 19):
        digits, _, exponent = f"{float(number):.{decimals}e}".partition("e")
        yield f"{digits.replace('.', '')}e{int(exponent) - decimals}"
    digits, _, exponent = f"{float(number):.18e}".partition("e")
    for zeros in range(1, 20):
        yield f"{digits.replace('.', '')}{'0' * zeros}e{int(exponent) - 18 - zeros}"


async def read_right(session: Session, spellings: Iterable[tuple[str, str]]) -> dict[str, str]:
    pairs, found = list(spellings), {}
    for start in range(0, len(pairs), NUMBERS_A_QUESTION):
        some = pairs[start : start + NUMBERS_A_QUESTION]
        listed = ",".join(spelling for _, spelling in some)
        [(answer,)] = await session.rows_of(f"SELECT CAST('[{listed}]' AS JSON)")
        for (number, spelling), read in zip(some, str(answer)[1:-1].split(","), strict=True):
            if float(read) == float(number):
                found[number] = spelling
    return found
