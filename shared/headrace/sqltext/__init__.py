"""SQL as text: its dialects, tokens, statements and table names."""
