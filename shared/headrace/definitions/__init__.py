"""All that users write: its models, how it is read, and how it is checked."""
