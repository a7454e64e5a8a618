"""The corpus of posts, from dumps to a release. Start reading at `flow.py`."""
