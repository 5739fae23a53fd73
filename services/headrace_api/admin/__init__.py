"""Workspaces, secrets, the audit log and the encryption key."""
