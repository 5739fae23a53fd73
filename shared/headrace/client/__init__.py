"""How a program, or the command, finds the api and talks to it."""
