"""Text in, annotation out. Plain Python, usable without Prefect."""
