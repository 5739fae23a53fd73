"""`headrace clusters`."""

from headrace_cli.lists import definitions_command

command = definitions_command("clusters", {})
