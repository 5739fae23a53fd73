"""The exchange with executors: their reports, the replies, and the leases."""
