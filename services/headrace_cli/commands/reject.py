"""`headrace reject`: fail an approval."""

from headrace_cli.runs.approvals import deciding_command

command = deciding_command("reject", "Rejected", "The job fails with no retry. A rerun asks again.")
