"""Seeded random NumPy programs: `statements` writes them, and `runs` compares their results."""
