"""Comparing connectives with their references. Nothing here needs torch."""
