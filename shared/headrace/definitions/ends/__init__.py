"""The ends of a load: a module of keys and rules for each kind of source and target."""
