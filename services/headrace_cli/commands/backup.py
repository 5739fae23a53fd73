"""`headrace backup`: the database, the files and the key, while the system runs."""

import asyncio
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from headrace.client.errors import HeadraceError, Misuse
from headrace.service.settings import SettingsError
from headrace_cli.backups.backup import take_backup
from headrace_cli.installation import Data, data_folder, find_installation
from headrace_cli.terminal.text import counted, say


def command(
    folder: Annotated[Path, Argument(metavar="FOLDER", help="A new or empty one.")],
    data: Data = None,
    without_key: Annotated[
        bool, Option("--without-key", help="Leave out the key, which you keep elsewhere.")
    ] = False,
) -> None:
    """Of the stack that runs here, or of HEADRACE_DATABASE_URL, HEADRACE_FILES and HEADRACE_KEY."""
    if not (installation := find_installation(data)):
        raise Misuse(
            f"no Headrace is running in {data_folder(data)}. Start it, or set HEADRACE_DATABASE_URL"
        )
    try:
        manifest = asyncio.run(take_backup(installation, folder, with_key=not without_key))
    except SettingsError as error:
        raise Misuse(str(error)) from None
    say(f"Backed up to {folder}, as of {manifest.taken_at.isoformat(timespec='seconds')}.")
    if without_key:
        say("It holds no key: restoring it needs HEADRACE_KEY.")
    else:
        say("It holds the key, so whoever can read it can read every secret.")
    if manifest.lost:
        raise HeadraceError(
            f"it lacks {counted(len(manifest.lost), 'file version')}, whose bytes are missing or"
            f" damaged in {installation.files}. Is that the api's HEADRACE_FILES?"
        )
