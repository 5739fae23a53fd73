"""The source: its catalog, its setup, the slot and the publication, and the stream."""
