"""Projects' snapshots on this machine: their cached contents, and the copies that jobs work in."""
