"""The beta mixture of methylation states."""
