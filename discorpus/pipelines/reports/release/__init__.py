"""`report.html`, which every release holds."""
