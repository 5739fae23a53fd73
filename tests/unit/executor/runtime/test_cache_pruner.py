import asyncio
import os
from types import SimpleNamespace

from headrace_executor.runtime.cache import built_once
from headrace_executor.runtime.cache_pruner import prune


def test_a_cached_folder_goes_once_no_job_has_used_it_for_long(tmp_path):
    user = SimpleNamespace(can_reach=lambda _: True)
    machine = SimpleNamespace(
        settings=SimpleNamespace(cache=tmp_path), processes=SimpleNamespace(user=user)
    )
    (tmp_path / "programs").mkdir()

    def cached(name):
        return built_once(machine, "python", [name], lambda _: asyncio.sleep(0))

    async def story():
        old, reused = [await asyncio.create_task(cached(name)) for name in ("old", "reused")]
        in_use = await cached("of a job that runs for months")
        for path in tmp_path.iterdir():
            os.utime(path, (0, 0))
        await asyncio.create_task(cached("reused"))
        prune(tmp_path)
        assert [each.exists() for each in (old, reused, in_use)] == [False, True, True]
        assert (await cached("old")).exists()

    asyncio.run(story())
    assert (tmp_path / "programs").exists()
