"""Users' own steps, which a recipe names by import path."""

from discorpus.pipelines.extensions.steps import AnnotatorStep, FilterStep, SourceStep

__all__ = ["AnnotatorStep", "FilterStep", "SourceStep"]
