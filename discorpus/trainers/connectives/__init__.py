"""Generators of connectives: training, baselines and scoring (Stevens-Guille et al. 2022)."""
