"""The `headrace` command, run to its end with the given settings alone."""

import subprocess

from tests.support.stack import HEADRACE, environment


def headrace(*arguments, status=0, **settings):
    ended = subprocess.run(
        [HEADRACE, *arguments], env=environment(**settings), capture_output=True, text=True
    )
    assert ended.returncode == status, ended.stdout + ended.stderr
    return ended.stdout + ended.stderr
