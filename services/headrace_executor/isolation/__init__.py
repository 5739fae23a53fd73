"""What keeps a job from other jobs, and from the data of Headrace itself."""
