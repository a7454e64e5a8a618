"""What a text is asked to be. Nothing here needs torch."""
