"""Gene names, as both the readers and `harmonize_genes` need them."""
