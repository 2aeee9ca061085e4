"""Logistic models: matched sets, and the test of interaction."""
