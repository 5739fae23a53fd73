"""The checks of code that only `validate` makes. They read it, and run none of it."""
