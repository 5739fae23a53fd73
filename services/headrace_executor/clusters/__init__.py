"""What Spark applications and script jobs share when they run in a cluster."""
