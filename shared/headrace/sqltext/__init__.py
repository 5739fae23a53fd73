"""SQL as text: its tokens and its statements."""
