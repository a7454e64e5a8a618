"""The one training loop, and the run folders that it works in."""
