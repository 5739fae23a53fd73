"""`headrace scripts`."""

from headrace_cli.lists import definitions_command

command = definitions_command("scripts", {"LANGUAGE": "language", "TAGS": "tags"})
