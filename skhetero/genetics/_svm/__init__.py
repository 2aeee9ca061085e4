"""The search for interacting SNPs by support vector machines."""
