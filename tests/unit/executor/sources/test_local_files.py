import asyncio
from types import SimpleNamespace
from unittest.mock import AsyncMock, Mock

from headrace_executor.places.place import ListedFile
from headrace_executor.sources.files.local_files import MOST_AHEAD, LocalFile, in_turn


def test_files_that_are_not_kept_pass_through_the_disk_a_few_at_a_time(tmp_path):
    fetched, on_disk = [], []

    async def fetch(listed, file):
        fetched.append(listed.path)
        file.write(listed.path.encode())

    async def use(index):
        assert files[index].copy.read_text() == str(index)
        on_disk.append(len(list(tmp_path.iterdir())))

    place, reader = SimpleNamespace(fetch=fetch), AsyncMock(folder=tmp_path)
    files = [LocalFile(place, ListedFile(str(n)), n, reader, Mock()) for n in range(3 * MOST_AHEAD)]
    files[0].is_kept = True
    for _ in range(2):
        asyncio.run(in_turn(files, use))
    assert max(on_disk) <= MOST_AHEAD + 1
    assert (fetched.count("0"), fetched.count("1")) == (1, 2)
    assert list(tmp_path.iterdir()) == [files[0].copy]
