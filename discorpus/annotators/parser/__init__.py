"""The RST parser at inference time."""
