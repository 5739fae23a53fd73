"""What the errands that look for files share."""

from collections.abc import AsyncIterator, Iterable
from contextlib import aclosing, suppress

from headrace_executor.places.errors import NoSuchFolder
from headrace_executor.places.opening import pattern_of
from headrace_executor.places.place import ListedFile, Place

ROOM_FOR_PATHS = 300_000  # bytes, so that the answer fits in a message
BESIDE_A_PATH = 4


async def pages_in(place: Place, text: str) -> AsyncIterator[list[ListedFile]]:
    """A folder that is not there yet has no files."""
    with suppress(NoSuchFolder):
        async with aclosing(place.pages(pattern_of(text))) as pages:
            async for page in pages:
                yield page


def fitting(files: Iterable[ListedFile]) -> list[ListedFile]:
    """The first of them, as many as an answer has room for."""
    room, taken = ROOM_FOR_PATHS, []
    for file in files:
        if (room := room - len(file.path.encode()) - BESIDE_A_PATH) < 0:
            break
        taken.append(file)
    return taken
