"""What a project costs. Each figure stands beside the least that the same work could take."""

import argparse
import asyncio
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from statistics import median

from benchmarks.stacks import Json, Stack, measure, workflow
from tests.support.api import Api
from tests.support.snapshots import apply_project

FRAME_JOBS = """
import time
from pathlib import Path
import numpy as np, pyarrow as pa, pyarrow.parquet as pq

def table_of(megabytes):
    rows, random = megabytes * 2**20 // 64, np.random.default_rng(1)
    columns = {"id": np.arange(rows), "at": np.arange(rows).astype("datetime64[us]")}
    columns |= {f"count{n}": random.integers(0, 2**40, rows) for n in range(2)}
    return pa.table(columns | {f"price{n}": random.random(rows) for n in range(4)})

def make(megabytes: int):
    table = table_of(megabytes)
    print(time.time())
    return table

def take(table: pa.Table):
    return {"at": time.time(), "bytes": table.nbytes}

def alone(megabytes: int):
    table, began = table_of(megabytes), time.time()
    pq.write_table(table, "table.parquet")
    del table
    pq.read_table("table.parquet")
    return {"seconds": time.time() - began, "bytes": Path("table.parquet").stat().st_size}
"""


async def frame(stack: Stack, sizes: argparse.Namespace) -> Json:
    """From one function's return to the next one's start, beside pyarrow's own write and read."""
    (await stack.http.put("files/frames.py", content=FRAME_JOBS)).raise_for_status()
    common = {"type": "python", "files": ["frames.py"], "requirements": ["numpy", "pyarrow"]}
    size = {"megabytes": sizes.frame_megabytes}
    steps = {"alone": size, "make": size, "take": {"table": "${jobs.make.table}"}}
    jobs = [
        common | {"name": name, "call": f"frames:{name}", "with": values, "after": [*steps][:place]}
        for place, (name, values) in enumerate(steps.items())
    ]
    await stack.apply([workflow("frames", jobs=jobs)])
    passed, alone = [], []
    for _ in range(3):
        await stack.run("frames")
        newest = (await stack.http.get("runs")).json()["items"][0]["id"]
        run = (await stack.http.get(f"runs/{newest}")).json()
        outputs = {job["name"]: job["output"] for job in run["jobs"]}
        log = await stack.http.get(f"runs/{newest}/jobs/make/logs", params={"stream": "run"})
        passed.append(outputs["take"]["at"] - float(log.text))
        alone.append(outputs["alone"]["seconds"])
    return {
        "frame_bytes": outputs["take"]["bytes"],
        "parquet_bytes": outputs["alone"]["bytes"],
        "passed_s": round(median(passed), 2),
        "write_and_read_s": round(median(alone), 2),
        "ratio": round(median(passed) / median(alone), 2),
    }


async def job_start(stack: Stack, sizes: argparse.Namespace) -> Json:
    """Runs of one job, and a chain of jobs, in a project and outside. The caches are warm."""
    files = {f"shop/part{n // 10}/module{n}.py": f"N = {n}\n" * 200 for n in range(sizes.files)}
    files["pyproject.toml"] = '[project]\nname = "shop"\nversion = "1"\nscripts = {shop = "a:b"}'
    kinds = {
        "bash": [{"name": "job", "type": "bash", "script": "true"}],
        "python": [{"name": "job", "type": "python", "script": "pass"}],
        "chain": [
            {"name": f"j{n}", "type": "bash", "script": "true", "after": [f"j{n - 1}"][:n]}
            for n in range(20)
        ],
    }
    await stack.apply([workflow(f"inline-{kind}", jobs=jobs) for kind, jobs in kinds.items()])
    own = [workflow(f"project-{kind}", jobs=jobs) for kind, jobs in kinds.items()]
    figures: Json = {"files": sizes.files}
    with closing(Api(stack.info["url"], stack.info["token"], "default")) as api:
        for name, change in (("cold_ms", ""), ("one_changed_ms", "N = 0")):
            apply_project(api, files | {"shop/changed.py": change}, *own)
            figures[name] = round(1000 * await stack.run("project-bash"))
    for kind in kinds:
        times: dict[str, list[float]] = {"inline": [], "project": []}
        for _ in range(21):
            for where, taken in times.items():
                await asyncio.sleep(0.2)
                taken.append(await stack.run(f"{where}-{kind}"))
        inline, project = (1000 * median(taken) for taken in times.values())
        figures[kind] = {
            "inline_ms": round(inline, 1),
            "project_ms": round(project, 1),
            "ratio": round(project / inline, 2),
        }
    return figures


async def apply(stack: Stack, sizes: argparse.Namespace) -> Json:
    """The command applies a project with one changed file. Beside it: `git status`, and the command
    applying one changed workflow that is in no project."""
    environment = os.environ | {
        "HEADRACE_URL": stack.info["url"],
        "HEADRACE_TOKEN": stack.info["token"],
    }
    headrace = str(Path(sys.executable).with_name("headrace"))

    def timed(folder: Path, *command: str) -> float:
        began = time.perf_counter()
        subprocess.run(command, cwd=folder, env=environment, check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - began

    with tempfile.TemporaryDirectory(prefix="headrace-bench-") as temporary:
        plain, shop = Path(temporary), Path(temporary, "shop")
        environment["XDG_CACHE_HOME"] = str(plain / "cache")
        for number in range(sizes.files):
            module = shop / f"shop/part_{number % 100}/module_{number}.py"
            module.parent.mkdir(parents=True, exist_ok=True)
            module.write_text(f"def step_{number}(rows):\n    return rows[{number}:]\n" * 80)
        (shop / "headrace.yaml").write_text("kind: Project\nname: shop\ndefinitions: [w.json]\n")
        (shop / "w.json").write_text(json.dumps(workflow("in-project")))
        who = ("-c", "user.name=Bench", "-c", "user.email=bench@example.com")
        for words in (("init", "-q"), ("add", "-A"), (*who, "commit", "-qm", "Start")):
            timed(shop, "git", *words)
        first = timed(shop, headrace, "apply", ".")
        times = []
        for turn in range(sizes.applies):
            module.write_text(f"TURN = {turn}\n")
            (plain / "w.json").write_text(json.dumps(workflow("plain", description=str(turn))))
            status = timed(shop, "git", "status")
            one = timed(plain, headrace, "apply", "w.json")
            times.append((status, one, timed(shop, headrace, "apply", ".")))
    status, one, project = map(median, zip(*times, strict=True))
    return {
        "files": sizes.files,
        "first_apply_ms": round(first * 1000),
        "git_status_ms": round(status * 1000),
        "one_workflow_ms": round(one * 1000),
        "one_changed_ms": round(project * 1000),
        "ratio": round(project / (status + one), 2),
    }


FIGURES = {each.__name__: each for each in (apply, frame, job_start)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=FIGURES, help="repeat it for more")
    parser.add_argument("--frame-megabytes", type=int, default=1024, help="frame: in memory")
    parser.add_argument("--files", type=int, default=5000, help="in the project")
    parser.add_argument("--applies", type=int, default=9, help="apply: how many are timed")
    asyncio.run(measure(FIGURES, parser.parse_args()))
