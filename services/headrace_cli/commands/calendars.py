"""`headrace calendars`."""

from headrace_cli.lists import definitions_command

command = definitions_command("calendars", {"COUNTRY": "country", "SUBDIVISION": "subdivision"})
