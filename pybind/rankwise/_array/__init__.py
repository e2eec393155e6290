"""Making, indexing and converting arrays."""
