"""Scores of families, and the searches for a graph."""
