"""Choosing the records of a release from their keys alone, without loading their text."""
