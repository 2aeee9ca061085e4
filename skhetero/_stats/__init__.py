"""Statistics on arrays: ranks, moments, pair tests and their tails, regressions."""
