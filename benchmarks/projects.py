"""What a project costs. Each figure stands beside the least that the same work could take."""

import argparse
import asyncio
from statistics import median

from benchmarks.stacks import Json, Stack, measure, workflow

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


FIGURES = {each.__name__: each for each in (frame,)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=FIGURES, help="repeat it for more")
    parser.add_argument("--frame-megabytes", type=int, default=1024, help="frame: in memory")
    asyncio.run(measure(FIGURES, parser.parse_args()))
