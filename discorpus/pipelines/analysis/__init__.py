"""Asking questions of a corpus: a concordance, shares with their intervals, and tables for other tools."""
