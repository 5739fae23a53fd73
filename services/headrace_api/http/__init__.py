"""What every request passes through: authentication, limits, routing, audit and metrics."""
