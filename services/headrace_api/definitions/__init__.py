"""The routes that every kind of definition has: read, save, versions, drafts and export."""
