"""`headrace connections`."""

import re

from headrace_cli.lists import definitions_command

# A password that was written in the URL is stored as a secret with a made-up name.
SEALED = re.compile(r"\$\{secret\.sealed\.[^}]*}")

command = definitions_command(
    "connections",
    {
        "IN USE": "active_jobs",
        "LIMIT": "max_active_jobs",
        "WAITING": "waiting_jobs",
        "URL": lambda each: SEALED.sub("***", each["url"]),
    },
)
