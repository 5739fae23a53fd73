"""What leaves a job: its logs, result and table, masked and of bounded size."""
