"""Writing text, a token at a time."""
