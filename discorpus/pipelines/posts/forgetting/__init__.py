"""Removing posts from a dataset, and keeping them out."""
