"""Rules for each kind of definition but Workflow."""
