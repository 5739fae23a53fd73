"""`headrace restore`: a backup, into a new data folder or an empty database."""

import asyncio
import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from headrace.client.errors import HeadraceError, Misuse
from headrace.service.settings import SettingsError
from headrace.store.crypto.vault import Vault
from headrace_cli.backups.contents import KEY, Manifest, read_manifest
from headrace_cli.backups.interrupted_work import InterruptedWork
from headrace_cli.backups.local_database import database_of
from headrace_cli.backups.restore import restore
from headrace_cli.installation import Data, data_folder
from headrace_cli.terminal.text import counted, say
from headrace_stack.data_folder import claimed, load_state, save_state
from headrace_stack.errors import StackError


def command(
    folder: Annotated[Path, Argument(metavar="FOLDER", help="What `headrace backup` wrote.")],
    data: Data = None,
    resume: Annotated[
        bool,
        Option("--resume", help="Nothing has run since the backup: let runs and schedules go on."),
    ] = False,
) -> None:
    """Into the folder of `up`, or into HEADRACE_DATABASE_URL and HEADRACE_FILES.

    Runs that had not ended fail, and fires since the backup make no runs: they may have been done.
    """
    manifest, files = read_manifest(folder), os.environ.get("HEADRACE_FILES")
    key = key_for(folder, manifest)
    try:
        if (url := os.environ.get("HEADRACE_DATABASE_URL")) and not data:
            left = asyncio.run(restore(folder, manifest, url, files, resume, lambda: None))
            advice = "Start the services" + (
                "." if os.environ.get("HEADRACE_KEY") else f", with {folder / KEY} as HEADRACE_KEY."
            )
        else:
            data = data_folder(data)
            with claimed(data), database_of(data, state := load_state(data)) as url:
                state.key, files = key, files or str(data / "files")
                left = asyncio.run(
                    restore(folder, manifest, url, files, resume, lambda: save_state(data, state))
                )
            advice = f"Start it: headrace up --data {data}"
    except (SettingsError, StackError) as error:
        raise HeadraceError(str(error)) from None
    say(f"Restored the backup of {manifest.taken_at.isoformat(timespec='seconds')}. {advice}")
    if left:
        tell(left)


def key_for(folder: Path, manifest: Manifest) -> str:
    if not (key := os.environ.get("HEADRACE_KEY")):
        if not (folder / KEY).exists():
            raise Misuse("this backup holds no key, so set HEADRACE_KEY to the one that it had")
        key = (folder / KEY).read_bytes().decode().removesuffix("\n")
    if Vault(key).fingerprint != manifest.key_fingerprint:
        raise Misuse("HEADRACE_KEY is not the key that this backup was encrypted with")
    return key


def tell(left: InterruptedWork) -> None:
    if left.runs:
        say("\nThese had not ended, and are now failed. Check them before a rerun or a start:")
    for workspace, workflow, count in left.runs:
        say(f"  {workspace}/{workflow}: {counted(count, 'run')}")
    if left.slots:
        say(
            "\nThese replication slots are neither read nor dropped until you decide. If the "
            "original installation is gone, `headrace replication-slot adopt` each. Otherwise, "
            "`forget` each:"
        )
    for workspace, slot in left.slots:
        say(f"  {workspace}/{slot.workflow}: {slot.name}")
    if left.schedules:
        say("\nThese have fallen due since, and make no runs for that time. A backfill does:")
    for row in left.schedules:
        first = row["due_at"].isoformat(timespec="seconds")
        say(f'  {row["workspace"]}/{row["workflow"]}: schedule "{row["name"]}", from {first}')
