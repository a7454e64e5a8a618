"""HTML pages: the renderer that all of them share, and the report of a release."""
