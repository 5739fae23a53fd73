"""What all databases share, and the classes that each one's package extends."""
