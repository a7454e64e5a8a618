"""Discourse-annotated corpora from Reddit dumps and PDTB-style annotations."""
