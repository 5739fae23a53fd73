"""`headrace functions`."""

from headrace_cli.lists import definitions_command

command = definitions_command("functions", {})
