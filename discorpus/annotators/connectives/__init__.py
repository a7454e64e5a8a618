"""From PDTB-style annotations to connective examples."""
