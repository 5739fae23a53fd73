"""What all routes share: authentication, limits, context, search, audit and metrics."""
