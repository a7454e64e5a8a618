"""The flows that build a dataset of connectives and run the experiment on it."""
