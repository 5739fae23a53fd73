"""What the supervisor and the executors say to each other, and over which queues."""
