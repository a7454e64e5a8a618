"""The annotator as a part of other libraries."""
