"""Events from outside: how one is read, and which workflows it starts."""
