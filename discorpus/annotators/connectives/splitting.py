"""Dividing examples into train, validation and test, so that no text is in two of them."""

from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from itertools import accumulate, groupby, pairwise

from discorpus.schemas.connectives.example import Example
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.fingerprint import fingerprint

Shares = tuple[float, float, float]


def split_by_hash(
    examples: Sequence[Example], shares: Shares, seed: int, texts: Mapping[str, str] | None = None
) -> list[list[Example]]:
    """Whole articles, in a seeded order, cut where the shares of examples are best met.

    Articles to which `texts` gives one name count as one.
    """
    articles = sorted(_articles(examples, texts), key=lambda article: fingerprint(seed, article[0].article))
    totals = [0, *accumulate(map(len, articles))]
    first, second = (
        min(range(len(totals)), key=lambda cut: abs(totals[cut] - share * totals[-1]))
        for share in accumulate(shares[:2])
    )
    # Each split gets an article while they last: train first, then test.
    first = max(1, min(first, len(articles) - 2))
    second = max(first, min(max(second, first + 1), len(articles) - 1))
    cuts = pairwise((0, first, second, len(articles)))
    splits = [[example for article in articles[start:end] for example in article] for start, end in cuts]
    # With a few articles of very different sizes, the largest part must still go to the largest share.
    largest, wanted = splits.index(max(splits, key=len)), shares.index(max(shares))
    splits[largest], splits[wanted] = splits[wanted], splits[largest]
    return splits


def split_by_name(
    examples: Sequence[Example],
    patterns: Mapping[int, Sequence[str]],
    shares: Shares,
    seed: int,
    texts: Mapping[str, str],
) -> list[list[Example]]:
    """A split that has `patterns` gets the articles that they match. The other splits share the rest."""
    named: dict[str, int] = {}
    for at, pattern in ((split, each) for split, names in patterns.items() for each in names):
        if not (matched := [text for name, text in texts.items() if fnmatchcase(name, pattern)]):
            raise DiscorpusError(f"No article's name matches '{pattern}'. One is named {min(texts)}.")
        if any(named.setdefault(text, at) != at for text in matched):
            raise DiscorpusError(f"'{pattern}' puts a validation article into the test split too. Change it.")
    splits: list[list[Example]] = [[], [], []]
    rest = [each for each in examples if texts[each.article] not in named]
    held_out = [at for at in (1, 2) if at not in patterns]
    for article in sorted(_articles(rest, texts), key=lambda article: fingerprint(seed, article[0].article)):
        wanting = (
            at for at in held_out if len(splits[at]) < len(rest) * shares[at] / (shares[0] + shares[at])
        )
        splits[next(wanting, 0)] += article
    for example in examples:
        if texts[example.article] in named:
            splits[named[texts[example.article]]].append(example)
    return splits


def split_as_paper(
    examples: Sequence[Example], shares: Shares, texts: Mapping[str, str] | None = None
) -> list[list[Example]]:
    """The examples in the order of their articles' names. The rest of an article that is cut is left out."""
    articles = iter(_articles(examples, texts))
    splits: list[list[Example]] = [[], [], []]
    left = len(examples)
    for at, split in enumerate(splits):
        wanted = max(1, round(left * shares[at] / sum(shares[at:])))
        while len(split) < wanted and (article := next(articles, None)):
            split += article[: wanted - len(split)]
            left -= len(article)
    return splits


def _articles(examples: Sequence[Example], texts: Mapping[str, str] | None) -> list[list[Example]]:
    def text(example: Example) -> str:
        return texts[example.article] if texts else example.article

    in_order = sorted(examples, key=lambda example: (text(example), example.article))
    return [list(group) for _, group in groupby(in_order, text)]
