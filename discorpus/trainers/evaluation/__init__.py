"""Scoring generated texts against their plans and references. Read `outputs`, `scoring` and `runs` first."""
