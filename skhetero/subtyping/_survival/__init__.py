"""Survival between groups and treatments."""
