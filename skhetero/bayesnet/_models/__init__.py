"""The parameters of a given graph, and inference from them."""
