"""Trees for a prompt or a size: the RSTGen paper's neural predictor, and a table of counts."""
