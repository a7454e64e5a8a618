"""The real steps of a build, fast enough to run hundreds of times."""

import re
from contextlib import nullcontext

from discorpus.annotators.annotator import Annotator
from discorpus.pipelines.orchestration.errors import revealing
from discorpus.pipelines.posts import flow
from discorpus.pipelines.recipe import load_recipe
from discorpus.pipelines.reports.release import ReleaseDocuments
from discorpus.schemas.annotation import Annotation
from discorpus.schemas.tree import Edu, Node
from tests.pipelines.posts.made_up import write


class InlineWorkers:
    count = 1

    def map(self, name, function, jobs, memory=None, meanwhile=None):
        return ((job, function(job)) for job in jobs)


def cut_at_punctuation(text):
    edus = [Edu(*match.span()) for match in re.finditer(r"[^\s.,][^.,]*[.,]?", text)]
    last = len(edus) - 1
    tree = [Node(first, first, last, "R" * first, "Joint", "NN", 0.5) for first in range(last)]
    return Annotation(text, edus, tree, [])


def builder(folder, monkeypatch):
    monkeypatch.setattr(Annotator, "annotate", lambda self, texts, *_: list(map(cut_at_punctuation, texts)))
    monkeypatch.setattr(flow, "open_workers", lambda recipe: nullcontext(InlineWorkers()))
    monkeypatch.setattr(flow, "announce", lambda *_: None)
    monkeypatch.setattr(flow, "step", lambda name, function, *arguments: function(*arguments))
    monkeypatch.setattr(ReleaseDocuments, "_report", lambda *_: "")

    def run(records=None, name="dump.jsonl", out="out", config=None, allow_shrink=False, **settings):
        if records is not None:
            write(folder / "dumps" / name, records)
        recipe = load_recipe(config, **{"sources": folder / "dumps", "out": folder / out} | settings)
        with revealing():
            return flow.build_corpus.fn(recipe, allow_shrink)

    return run
