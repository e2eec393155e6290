"""Registered on import."""
