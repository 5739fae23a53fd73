"""Names the person behind a change."""

import getpass
import os
import socket


def author() -> str:
    """Tells apart people who share a token."""
    try:
        user = getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        user = str(os.getuid())
    return f"{user}@{socket.gethostname()}"
