"""Releases of made-up rows, published without a flow or a model."""

import random
from datetime import UTC, datetime

import pyarrow as pa

from discorpus.pipelines.kinds import KINDS
from discorpus.pipelines.storage.publishing import publish
from discorpus.pipelines.storage.shards import write_split
from discorpus.pipelines.storage.workspace import Workspace
from discorpus.schemas.annotation import Annotation, Keyphrase
from discorpus.schemas.connectives.dataset import as_table
from discorpus.schemas.connectives.example import Example
from discorpus.schemas.relations import FINE_LABELS, agrees
from discorpus.schemas.release.columns import POST_COLUMNS
from discorpus.schemas.release.manifest import Counts, Manifest
from discorpus.schemas.tree import Connective
from tests.schemas.tree_strategies import build

LABELS = [("Cause", "SN"), ("Contrast", "NN"), ("Contrast", "NS"), ("Elaboration", "NS"), ("Joint", "NN")]
SENSES = {
    "Cause": "Contingency.Cause.Reason",
    "Contrast": "Comparison.Contrast",
    "Elaboration": "Expansion.Conjunction",
}


def post(number, topic="tomatoes", edus=None, labels=LABELS, **fields):
    """Its first word, and its keyphrase, is `topic`."""
    draw = random.Random(number)
    phrases = [
        f"{topic} grow,",
        *(f"clause {n} of post {number}." for n in range((edus or 2 + number % 7) - 1)),
    ]
    tree = build(phrases, lambda first, last: (draw.randrange(first, last), *draw.choice(labels)))
    keyphrases = [Keyphrase(topic, 0, len(topic), 0.5, 0)]
    annotation = Annotation(tree.text, tree.edus, tree.tree, keyphrases).to_dict()
    return {
        "id": f"t1_{number}",
        "thread_id": f"t3_{number // 3}",
        "parent_id": f"t3_{number // 3}",
        "subreddit": "garden" if number % 4 else "cooking",
        "title": f"Thread {number // 3}",
        "author": f"hash{number % 5}" if number % 5 else None,
        "created_utc": datetime(2024, 1 + number % 3, 1, tzinfo=UTC),
        "score": number,
        **dict.fromkeys(("flair", "depth", "parent_text")),
        "omitted": [],
        **{name: value for name, value in annotation.items() if name in POST_COLUMNS.names},
        **fields,
    }


def labelled_post(number, topic="tomatoes", **fields):
    """With fine labels, and a connective on most nodes: the first word of the right side, or none."""
    row, draw = post(number, topic, **fields), random.Random(number)
    for node in sorted(row["tree"], key=lambda node: node["split"]):
        kinds = [label for label in FINE_LABELS if agrees(label, node["relation"], node["nuclearity"])]
        node["label"], node["confidence"] = draw.choice(kinds), draw.choice([0.3, 0.7, 0.9])
        if node["relation"] != "Joint":
            left, right = row["edus"][node["split"] : node["split"] + 2]
            end = right["start"] + draw.choice([0, len("clause")])
            sense = SENSES[node["relation"]]
            row["connectives"].append(
                Connective(right["start"], end, sense, *left.values(), end, right["end"])._asdict()
            )
    return row


def example(number, connective, sense):
    word = "" if connective == "none" else connective
    texts = ["", "it rained", "", "", f"we left <b>{number}</b>", "."]
    target = f"It rained {word} we left <b>{number}</b>."
    fields = [f"a:{number}", "a", bool(word), sense, "12", connective, *texts, target, *texts]
    return Example(*fields, connective, 10, 10 + len(word))


def release(root, kind="posts", shard_rows=10, **splits):
    with Workspace(root).locked() as workspace:
        staging, shards = workspace.scratch(), []
        for split, rows in splits.items():
            table = pa.Table.from_pylist(rows, POST_COLUMNS) if kind == "posts" else as_table(rows)
            shards += write_split(staging, split, table, shard_rows)
        kept = sum(map(len, splits.values()))
        counts = Counts(kept + 7, kept, {"bot": 2, "removed": 5})
        manifest = Manifest(
            kind=kind, inputs="", counts=counts, recipe={}, models={}, sources=[], shards=shards
        )
        return publish(workspace, staging, manifest, KINDS[kind].documents())
