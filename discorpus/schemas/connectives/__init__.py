"""Connective examples, their senses, and the 16 ways of showing one to a model."""
