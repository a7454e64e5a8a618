"""Training, exporting and scoring the RST parser."""
