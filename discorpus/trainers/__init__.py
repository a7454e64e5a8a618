"""Models, training and metrics. Importable without Prefect, spaCy or Polars."""
