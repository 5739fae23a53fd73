"""How the executor gets attempts from the supervisor, holds them and reports on them."""
