"""Task data: pairs of a prompt and the text that answers it."""
