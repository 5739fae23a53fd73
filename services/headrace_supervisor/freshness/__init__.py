"""Notices when a declared table goes stale, and when it is fresh again."""
