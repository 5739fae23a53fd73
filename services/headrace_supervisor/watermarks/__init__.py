"""How far each incremental job has read."""
