"""Projects' snapshots: storing them by content, reading and comparing them."""
