"""RST tree files: rs3 and rs4 (rstWeb, RSTTool), dis (RST-DT) and rsd (dependencies)."""
