"""All that imports Numba. Importing rankwise does not import this."""
