"""Times `sync` beside the tools that teams would use in its place."""
