"""Networks over time."""
