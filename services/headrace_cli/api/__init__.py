"""How a command finds the api and talks to it."""
