"""The baselines that always give the commonest connective."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from discorpus.schemas.connectives.dataset import ConnectiveDataset
from discorpus.schemas.connectives.example import Example


def majority(
    dataset: ConnectiveDataset, examples: Sequence[Example], by_sense: bool, authors: bool
) -> list[str]:
    """Count training targets, `none` included. An unseen sense gets the overall majority.

    The `authors` count heads and suggestions over the whole corpus, test included, so never say `none`.
    """
    dataset.require("count connectives in", "train")
    votes: defaultdict[str | None, Counter[str]] = defaultdict(Counter)
    for voter in dataset.examples(None if authors else "train"):
        for sense in (voter.sense, None):
            votes[sense][voter.head or voter.connective if authors else voter.connective] += 1
    winners = {sense: max(sorted(counts), key=counts.__getitem__) for sense, counts in votes.items()}
    return [winners.get(example.sense if by_sense else None, winners[None]) for example in examples]
