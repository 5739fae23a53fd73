"""Makes the snapshot of a project's folder, or reads one that was exported."""
