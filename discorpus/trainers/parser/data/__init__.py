"""From treebanks and lessons to training batches."""
