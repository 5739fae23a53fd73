"""Compares two snapshots, line by line."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from difflib import Match, SequenceMatcher

from headrace.snapshots import Listing, SnapshotFile
from headrace_api.snapshots.reader import SnapshotReader

LARGEST_COMPARED = 2 * 1024 * 1024  # of one file
MOST_COMPARED = 16 * 1024 * 1024  # of all files
MOST_STEPS = 3_000_000  # about a second
CONTEXT = 3

Pair = tuple[SnapshotFile | None, SnapshotFile | None]


async def code_difference(
    reader: SnapshotReader, old: str | None, new: str | None, names: tuple[str, str]
) -> str:
    """A unified diff. Where one side has no snapshot, it only names the other's files."""
    if old == new:
        return ""
    before, after = [await reader.listing(each) if each else [] for each in (old, new)]
    pairs = changed_files(before, after)
    texts = await reader.whole(to_compare(pairs) if old and new else [])
    return await asyncio.to_thread(lambda: "".join(diff_lines(pairs, texts, names)))


def changed_files(before: Listing, after: Listing) -> list[Pair]:
    old, new = ({each.path: each for each in files} for files in (before, after))
    pairs = ((old.get(path), new.get(path)) for path in sorted(old.keys() | new.keys()))
    return [pair for pair in pairs if pair[0] != pair[1]]


def to_compare(pairs: list[Pair]) -> list[SnapshotFile]:
    """The smallest first, so that data never crowds out code."""
    chosen, room = [], MOST_COMPARED
    sides = ([each for each in pair if each] for pair in pairs)
    for files in sorted(sides, key=lambda files: max(each.size for each in files)):
        room -= sum(each.size for each in files)
        if room < 0 or any(each.size > LARGEST_COMPARED for each in files):
            break
        chosen += files
    return chosen


def diff_lines(
    pairs: list[Pair], texts: Mapping[str, bytes], names: tuple[str, str]
) -> Iterator[str]:
    matcher = BoundedMatcher()
    for pair in pairs:
        old, new = pair
        path = shown(next(each.path for each in pair if each))
        if old and new and old.executable != new.executable:
            yield f"{path} is {'now' if new.executable else 'no longer'} executable\n"
        if old and new and old.sha256 == new.sha256:
            continue
        before, after = (lines_of(texts.get(each.sha256)) if each else [] for each in pair)
        if before is None or after is None or before == after:
            sizes = " to ".join(f"{each.size:,}" for each in pair if each)
            change = "changes" if old and new else "is added" if new else "is removed"
            yield f"{path} {change} ({sizes} bytes)\n"
            continue
        for sign, name, file in zip(("---", "+++"), names, pair, strict=True):
            yield f"{sign} {name}/{path}\n" if file else f"{sign} /dev/null\n"
        yield from hunks(matcher, before, after)


def hunks(matcher: "BoundedMatcher", before: list[str], after: list[str]) -> Iterator[str]:
    matcher.compare(before, after)
    for group in matcher.get_grouped_opcodes(CONTEXT):
        (_, old_start, _, new_start, _), (_, _, old_end, _, new_end) = group[0], group[-1]
        yield f"@@ -{span(old_start, old_end)} +{span(new_start, new_end)} @@\n"
        for tag, *ends in group:
            removed, added = before[ends[0] : ends[1]], after[ends[2] : ends[3]]
            sides = ((" ", removed),) if tag == "equal" else (("-", removed), ("+", added))
            for sign, lines in sides:
                for line in lines:
                    yield sign + line + "\n\\ No newline at end of file\n" * (line[-1] != "\n")


class BoundedMatcher(SequenceMatcher[str]):
    """difflib can take minutes for a table that changes in every other line. Past MOST_STEPS this
    one shows what lies between a file's first and last change as replaced, which is still true."""

    def __init__(self) -> None:
        super().__init__()
        self._steps = MOST_STEPS
        self._sides: tuple[Sequence[str], Sequence[str]] = ((), ())

    def compare(self, before: Sequence[str], after: Sequence[str]) -> None:
        self._sides = before, after
        self.set_seqs(before, after)

    def find_longest_match(
        self, alo: int = 0, ahi: int | None = None, blo: int = 0, bhi: int | None = None
    ) -> Match:
        (before, after), ahi, bhi = self._sides, ahi or 0, bhi or 0
        most = min(ahi - alo, bhi - blo)
        if head := next((n for n in range(most) if before[alo + n] != after[blo + n]), most):
            return Match(alo, blo, head)
        if tail := next((n for n in range(most) if before[ahi + ~n] != after[bhi + ~n]), most):
            return Match(ahi - tail, bhi - tail, tail)
        if self._steps > 0:
            places = vars(self)["b2j"]
            self._steps -= sum(1 + len(places.get(line, ())) for line in before[alo:ahi])
        if self._steps <= 0:
            return Match(alo, blo, 0)
        return super().find_longest_match(alo, ahi, blo, bhi)


def lines_of(data: bytes | None) -> list[str] | None:
    """None unless it is text."""
    if data is None or b"\0" in data:
        return None
    *ended, last = data.decode(errors="backslashreplace").split("\n")
    return [f"{line}\n" for line in ended] + [last] * bool(last)


def span(start: int, end: int) -> str:
    return f"{start + (end > start)},{end - start}"


def shown(path: str) -> str:
    """A name with a line break must not pass for lines of the diff."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in path)
