"""All that an expression can call."""
