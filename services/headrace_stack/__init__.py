"""`headrace up`: the whole system on one machine."""
