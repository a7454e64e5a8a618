"""Keeping a dataset and its models fresh unattended: deployments, events, and `discorpus serve`."""
