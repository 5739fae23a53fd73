"""What a place does for a script job."""

from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import Protocol

from headrace_executor.processes.lifecycle import Exit
from headrace_executor.processes.pipes import OutputHandler
from headrace_executor.scripts.launch import Launch


class Place(Protocol):
    def folder(self, launch: Launch) -> AbstractAsyncContextManager[Path]:
        """The folder on this machine that is prepared, and collected from.

        Bringing the project's snapshot is the place's duty: see `working_folder`.
        """

    async def run(
        self, launch: Launch, folder: Path, stdout: OutputHandler, stderr: OutputHandler
    ) -> Exit:
        """After a success, `folder` holds the files that `launch.collected` matches.

        It lets a cancellation out only when the script is gone.
        """
