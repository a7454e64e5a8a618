"""Does Reddit help? A connective model learns from Reddit, from Reddit and then GDTB, or from GDTB alone.

    python benchmarks/reddit_helps.py CORPUS GDTB SPLITS --out DIR

CORPUS is a corpus of posts, GDTB the treebank's folder, and SPLITS is GUM's splits.md or splits.tsv.
All three models are scored on GUM's dev documents, which neither they nor the parser have learnt from.
Repeat the command to resume it. The defaults need a GPU; the other options shrink the work for a CPU.
"""

import argparse
import heapq
import time
from dataclasses import dataclass, field, replace
from pathlib import Path

import discorpus
from discorpus.schemas.connectives.dataset import ConnectiveDataset
from discorpus.schemas.fingerprint import fingerprint
from discorpus.trainers.connectives.evaluation import ConnectiveScorer
from discorpus.trainers.harness.runs import write_json
from discorpus.trainers.parser.data.gum import read_splits


@dataclass(frozen=True)
class Sample(ConnectiveDataset):
    """At most so many examples of each split, drawn by a hash of their ids."""

    most: dict[str, int | None] = field(default_factory=dict)

    def stream(self, split=None):
        examples = super().stream(split)
        most = self.most.get(split)
        return iter(heapq.nsmallest(most, examples, lambda each: fingerprint(each.id))) if most else examples


def build(options: argparse.Namespace) -> tuple[Sample, Sample]:
    # A run's name does not tell which sample it saw, so each choice of samples has its own folder.
    folder = options.out / fingerprint(
        options.reddit_examples, options.gdtb_examples, options.validation_examples
    )

    def sample(source, name, train, **settings):
        built = discorpus.build_connectives(source, folder / name, max_tokens=options.max_tokens, **settings)
        most = {"train": train, "validation": options.validation_examples}
        return Sample(built.dataset.path, built.dataset.manifest, most)

    dev = [name for name, split in read_splits(options.splits).items() if split == "dev"]
    return (
        sample(options.corpus, "reddit", options.reddit_examples),
        sample(options.gdtb, "gdtb", options.gdtb_examples, test_articles=dev),
    )


def measure(options: argparse.Namespace) -> dict:
    reddit, gdtb = build(options)
    settings = discorpus.ConnectiveSettings(schedule="linear", group_by_length=True).given(vars(options))
    variant, scorer = discorpus.Variant.named(options.variant), ConnectiveScorer(gdtb)
    first = discorpus.train_connectives(reddit, variant, replace(settings, epochs=options.reddit_epochs))
    runs = {
        "Reddit alone": first,
        "Reddit, then GDTB": discorpus.train_connectives(
            gdtb, variant, replace(settings, model=str(first.folder))
        ),
        "GDTB alone": discorpus.train_connectives(
            gdtb, variant, settings.given({"epochs": options.alone_epochs})
        ),
    }
    systems = [replace(scorer.of_run(run), name=name) for name, run in runs.items()]
    alone = systems[-1]
    systems.append(scorer.of_baseline("majority-sense"))
    return {
        "options": vars(options),
        "train": {"reddit": len(reddit.examples("train")), "gdtb": len(gdtb.examples("train"))},
        "systems": [
            scorer.score(each) | {"against_gdtb_alone": scorer.compare(each, alone)["mcnemar"]["all"]}
            for each in systems
        ],
    }


def table(results: dict) -> str:
    lines = [
        "| Learnt from | Match | Explicit | Implicit | Gained, lost | McNemar p |",
        "|---|--:|--:|--:|--:|--:|",
    ]
    for each in results["systems"]:
        test = each["against_gdtb_alone"]
        matches = " | ".join(f"{part['match']:.1f}" for part in (each, each["explicit"], each["implicit"]))
        versus = f"{test['only_first']}, {test['only_second']} | {test['p']:.2g}"
        lines.append(
            f"| {each['system']} | {matches} | {' | ' if each['system'] == 'GDTB alone' else versus} |"
        )
    train, first = results["train"], results["systems"][0]
    sizes = (
        f"Trained on {train['reddit']:,} Reddit and {train['gdtb']:,} GDTB examples. Scored on "
        f"{first['items']:,}, of which {first['explicit']['items']:,} are explicit."
    )
    return "\n".join([*lines, "", sizes])


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("gdtb", type=Path)
    parser.add_argument("splits", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--model", default="facebook/bart-base")
    parser.add_argument("--variant", default="full-order-connective")
    parser.add_argument(
        "--max-tokens", type=int, default=1024, help="leave out longer examples, in every split"
    )
    parser.add_argument("--reddit-examples", type=int, default=200_000, help="the most to train on")
    parser.add_argument("--gdtb-examples", type=int, help="the most to train on")
    parser.add_argument(
        "--validation-examples", type=int, default=2000, help="the most to choose an epoch by"
    )
    parser.add_argument("--reddit-epochs", type=float, default=1)
    parser.add_argument("--epochs", type=float, default=4, help="on GDTB")
    parser.add_argument("--alone-epochs", type=float, help="on GDTB alone, to match the steps of both stages")
    parser.add_argument("--batch-size", type=int, default=32)
    parser.add_argument("--learning-rate", type=float, default=1e-4)
    parser.add_argument("--warmup-steps", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args(arguments)
    results = measure(options)
    write_json(options.out / "results.json", results)
    print(f"{table(results)}\nThis process took {time.process_time() / 60:.1f} minutes of CPU.")


if __name__ == "__main__":
    main()
