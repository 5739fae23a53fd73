"""Who the caller is, and what their role lets them do."""
