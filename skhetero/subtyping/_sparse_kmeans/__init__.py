"""Sparse k-means."""
