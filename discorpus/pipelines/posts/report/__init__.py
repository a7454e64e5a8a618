"""The card and the report of a corpus of posts."""

from pathlib import Path

from discorpus.pipelines.posts.report.sections import post_sections
from discorpus.pipelines.reports.release import ReleaseDocuments

DOCUMENTS = ReleaseDocuments(Path(__file__).with_name("card.md.jinja"), post_sections)
