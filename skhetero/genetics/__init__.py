"""SNP interactions and methylation models."""

__all__: list[str] = []
