"""`headrace workflows`."""

from headrace_cli.listing import definitions_command

command = definitions_command(
    "workflows", {"LAST RUN": "last_run_state", "WHEN": "last_run_at", "TAGS": "tags"}
)
