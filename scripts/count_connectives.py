"""Counts the connectives that every generator knows, in the train split of GUM.

python scripts/count_connectives.py GUM
"""

import sys
from dataclasses import replace
from pathlib import Path

from discorpus.trainers.generator.plans.connectives import SHIPPED, ConnectiveTable
from discorpus.trainers.generator.plans.notation import fine_label
from discorpus.trainers.parser.data.treebanks import read_treebanks


def with_fine_labels(document):
    nodes = zip(document.discourse.tree, document.labels, strict=True)
    tree = [node._replace(label=fine_label(label, node.nuclearity)) for node, label in nodes]
    return replace(document.discourse, tree=tree)


if __name__ == "__main__":
    documents = read_treebanks([Path(sys.argv[1])], "train")
    ConnectiveTable.count(list(map(with_fine_labels, documents))).save(SHIPPED)
