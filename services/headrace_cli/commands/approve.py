"""`headrace approve`: let a run go on."""

from headrace_cli.runs.approvals import deciding_command

command = deciding_command("approve", "Approved", "`headrace show RUN` prints what it asks.")
