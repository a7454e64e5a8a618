"""A release without its words, and the way back. Start reading at `form.py`."""
