"""Many at once: a preview lists what matches, and an action takes only what it is given."""
