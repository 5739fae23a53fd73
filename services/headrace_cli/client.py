"""The client as a command uses it: it says what it waits for, and draws progress bars."""

import sys
from collections.abc import Iterable, Iterator

from headrace.client.api import Api
from headrace.client.file_transfers import CHUNK
from headrace_cli.terminal.text import one_line, remark


class Client(Api):
    def tell(self, news: str) -> None:
        remark(news)

    def with_progress(
        self, chunks: Iterable[bytes], label: str, size: int | None
    ) -> Iterator[bytes]:
        if not sys.stderr.isatty() or (size is not None and size <= CHUNK):
            yield from chunks
            return
        from rich import progress
        from rich.console import Console

        with progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.DownloadColumn(),
            progress.TransferSpeedColumn(),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
        ) as bar:
            task = bar.add_task(one_line(label), total=size)
            for chunk in chunks:
                yield chunk
                bar.advance(task, len(chunk))
