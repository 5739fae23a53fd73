"""What can be told of a template without rendering it."""
