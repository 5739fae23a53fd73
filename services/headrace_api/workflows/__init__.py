"""What starts a workflow's runs, and the views across its runs."""
