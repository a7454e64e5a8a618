"""Copies of a release in a bucket, on the hub or in a folder, kept up to date by `publish`."""
