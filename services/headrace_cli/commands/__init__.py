"""A module for each command. Its `command` is a function, or a Typer of subcommands."""
