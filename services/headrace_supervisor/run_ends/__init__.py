"""What follows a run's end: its event on the broker, and its trace."""
