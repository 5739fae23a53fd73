"""Running a script in a container image: how it starts there, and podman or docker."""
