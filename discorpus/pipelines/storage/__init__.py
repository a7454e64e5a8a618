"""A dataset's folder: its lock, its private files and its releases. Nothing here is particular to posts."""
