"""Rules for each kind of definition but Workflow, and for references to them."""
