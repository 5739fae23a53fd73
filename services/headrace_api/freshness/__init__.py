"""Says why a table is stale."""
