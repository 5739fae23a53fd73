"""The process that runs a throwaway stack, and removes it on SIGTERM or when its parent is gone.

Its one line of standard output says where the stack is, or why there is none.
"""

import contextlib
import json
import os
import secrets
import shutil
import signal
import sys
from operator import itemgetter
from pathlib import Path

from headrace.client.errors import HeadraceError
from headrace.client.server import Server
from headrace.local_stack import LOCK_FILE, is_locked
from headrace.private_paths import made_private, private_folder
from headrace_stack.data_folder import SavedState, claimed
from headrace_stack.errors import StackError
from headrace_stack.main import assemble, publish
from headrace_stack.ports import Ports
from headrace_stack.process_monitor import ProcessMonitor, stop_signals
from headrace_stack.processes import adopt_orphans, end_with_parent, kill_children
from headrace_stack.terminal import say

FOLDER = "throwaway"


def keep(parent: int) -> None:
    answer = os.dup(1)
    os.dup2(2, 1)  # for the news of a server that is being fetched

    def tell(**facts: str) -> None:
        with contextlib.suppress(BrokenPipeError):
            os.write(answer, f"{json.dumps(facts)}\n".encode())

    for number in stop_signals():
        signal.signal(number, signal.default_int_handler)
    end_with_parent(parent, signal.SIGTERM)
    adopt_orphans()
    # Jobs cannot see into the private folder, so the stack needs no hiding of its own.
    data = made_private(private_folder() / FOLDER) / f"{os.getpid()}-{secrets.token_hex(4)}"
    try:
        with claimed(data), Ports({}) as ports:
            stack, components = assemble(data, SavedState(), ports, 0, is_throwaway=True)
            monitor = ProcessMonitor(components)
            try:
                remove_abandoned(data.parent, data)
                if monitor.start():
                    publish(data, stack, components)
                    tell(url=stack["url"], token=stack["token"], folder=str(data))
                    monitor.watch(restarted=lambda: publish(data, stack, components))
                    cancel_runs(Server(stack["url"], stack["token"]))
            finally:
                monitor.stop()
    except (StackError, OSError) as error:
        tell(error=str(error))
    except KeyboardInterrupt:  # before the first component was started
        pass
    finally:
        signal.pthread_sigmask(signal.SIG_BLOCK, stop_signals())
        kill_children()
        shutil.rmtree(data, ignore_errors=True)


def cancel_runs(server: Server) -> None:
    """A pod or an application on a cluster would outlive the stack.

    Only the newest workspace can be at work: that of the `try`, or of the last test.
    """
    from headrace.client.api import Api
    from headrace.client.run_commands import cancel_everything

    try:
        workspaces = Api("default", server).items("/workspaces")
        cancel_everything(Api(max(workspaces, key=itemgetter("created_at"))["name"], server))
    except HeadraceError as error:
        say(f"What the throwaway stack started on other systems may go on: {error}", error=True)


def remove_abandoned(folder: Path, own: Path) -> None:
    """Those whose keeper was itself killed, or lost its machine."""
    for each in set(folder.iterdir()) - {own}:
        lock = each / LOCK_FILE
        with contextlib.suppress(OSError):
            if lock.stat().st_size and not is_locked(lock):  # an empty one is about to be taken
                shutil.rmtree(each)


if __name__ == "__main__":
    keep(int(sys.argv[1]))
