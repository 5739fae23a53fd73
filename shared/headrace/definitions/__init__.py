"""The models of all that users write, and how they are read from YAML or JSON."""
