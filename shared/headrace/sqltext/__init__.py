"""SQL as text: its dialects, tokens and table names."""
