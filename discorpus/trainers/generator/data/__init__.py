"""From the posts of a release to batches."""
