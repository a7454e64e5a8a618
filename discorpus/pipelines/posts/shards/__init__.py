"""Cutting the chosen posts into shards, and writing those that the previous release lacks."""
