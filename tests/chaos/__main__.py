"""Runs a fault campaign on a stack of its own, and reports."""

import argparse
import dataclasses
import shutil
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path

from tests.chaos.campaign import Campaign, Terms
from tests.chaos.row_checker import is_doubtful
from tests.chaos.system import SETTINGS
from tests.support.mariadb import MariaDB
from tests.support.stack import Stack

SHOWN = 30


def main():
    parser = argparse.ArgumentParser("make chaos ARGS=", description=__doc__)
    for field in dataclasses.fields(Terms):
        option = "--" + field.name.replace("_", "-")
        parser.add_argument(option, type=field.type, default=field.default)
    terms = Terms(**vars(parser.parse_args()))
    folder = Path(tempfile.mkdtemp(prefix="headrace-chaos-"))
    folder.chmod(0o777)
    with Stack(**SETTINGS) as stack, MariaDB() as mariadb:
        campaign = Campaign(stack, mariadb, folder, terms, partial(print, flush=True))
        try:
            found, commits = campaign.run(), campaign.commits()
        finally:
            shutil.copytree(stack.data / "logs", folder / "logs")
    for (fault, part), count in sorted(campaign.done.items()):
        print(f"{count:6} {fault} {part}")
    states = Counter(
        (run["workflow"] in campaign.warehouse.mix, run["state"]) for run in campaign.runs
    )
    print(f"{campaign.done.total()} faults, {campaign.ledger.starts} scripts started")
    print(f"{campaign.faults.on_the_mark} faults met a commit. Committed, when asked: {commits}")
    for (has_data, state), count in sorted(states.items()):
        print(f"{count:6} runs of {'data jobs' if has_data else 'scripts'} {state}")
    for run in list(filter(is_doubtful, campaign.runs))[:SHOWN]:
        print(f"In doubt: {run['workflow']}: {run['reason']}")
    print(*found[:SHOWN], sep="\n")
    print(f"{len(found)} violations. The ledger and the logs are in {folder}")
    raise SystemExit(bool(found))


main()
