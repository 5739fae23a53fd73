"""References and expressions, and the values that they give."""
