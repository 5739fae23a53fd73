"""Times `sync` beside other tools, and prints one line of JSON for each case and tool.

Run it from the checkout with `.venv/bin/python -m benchmarks.moving`.
"""

import argparse
import json
import tempfile
from pathlib import Path

from benchmarks.moving import files, mariadb, postgres, replication, schema
from benchmarks.moving.bench import Bench
from benchmarks.moving.peers import Peers
from tests.support.stack import Stack

CASES = {
    "postgres": postgres.to_postgres,
    "to_parquet": files.postgres_to_parquet,
    "from_parquet": files.parquet_to_postgres,
    "from_csv": files.csv_to_postgres,
    "schema": schema.small_tables,
    "replicate": replication.changes,
    "replicate_one_transaction": replication.one_transaction,
    "follower": replication.follower,
    "mariadb": mariadb.to_postgres,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--repeat", type=int, default=3)
    parser.add_argument("--only", choices=CASES, action="append")
    parser.add_argument("--tool", action="append", help="Such as headrace. Default: all.")
    parser.add_argument("--peers", type=Path, help="A folder that keeps Sling and dlt installed.")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, Stack(largest_file="64GiB") as stack:
        folder = Path(name)
        peers = Peers(given.peers or folder / "peers", folder)
        bench = Bench(stack, peers, folder, given.rows, given.repeat, given.tool)
        if bench.wants("sling") or bench.wants("dlt"):
            peers.install()
        for case in given.only or CASES:
            for figures in CASES[case](bench):
                print(json.dumps({"case": case, "rows": given.rows} | figures), flush=True)


if __name__ == "__main__":
    main()
