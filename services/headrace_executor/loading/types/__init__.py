"""Each database's types in the shared terms, and the type that `create` gives a column there."""
