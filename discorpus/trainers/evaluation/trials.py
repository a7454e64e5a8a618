"""Having a generator write for a release's held-out plans. What it wrote is kept in its run."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict, replace
from itertools import islice
from typing import NamedTuple

from discorpus.annotators.parser.loading import find_model
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.fingerprint import fingerprint
from discorpus.schemas.release.reader import Release
from discorpus.schemas.tree import Node
from discorpus.trainers.evaluation.metrics.control import RECALL_SIZES
from discorpus.trainers.evaluation.outputs import Output, Result
from discorpus.trainers.evaluation.settings import Trial
from discorpus.trainers.generator.data.examples import Cutter, check_columns
from discorpus.trainers.generator.generator import Generator
from discorpus.trainers.generator.plans.plan import Phrase, Plan, PlannedText
from discorpus.trainers.generator.settings import Columns, Sampling
from discorpus.trainers.harness.runs import Run
from discorpus.trainers.post_runs import shuffled_posts
from discorpus.trainers.tree_predictor.predictor import load_predictor

# Raise this with any change to the code that alters which texts are written.
VERSION = 2
LENGTHS = range(2, 15)
FIXED_PHRASES = 3
# For each test plan; and how many posts are searched for each plan of a size that is rare.
PLANS_A_SIZE, SWEEPS, POSTS_SEARCHED = 1 / 5, 1 / 20, 100


class Written(NamedTuple):
    outputs: list[Output]
    perplexity: Result


def describe(
    run: Run, release: Release, trial: Trial, sampling: Sampling, device: str, seen: Collection[str]
) -> dict[str, object]:
    """All that determines the texts."""
    trees = Run.load(trial.predictor).folder.name if trial.predictor else trial.trees
    return {
        "run": run.folder.resolve().name,
        "trained": fingerprint(run.metrics),
        "data": release.manifest.fingerprint,
        **asdict(replace(trial, trees=trees)),
        "left_out": {"posts": len(seen), "ids": fingerprint(sorted(seen))} if seen else None,
        "sampling": asdict(sampling),
        "tracking_parser": find_model("default").fingerprint,
        "device": device.partition(":")[0],
        "version": VERSION,
    }


def write_texts(
    run: Run, release: Release, trial: Trial, sampling: Sampling, device: str, seen: Collection[str]
) -> Written:
    """`seen` holds the ids of posts to pass over."""
    generator = Generator.load(run.folder, device)
    cutter = generator.cutter(Columns(**run.settings["columns"]))
    check_columns(release, generator.parts, cutter.columns)
    posts = shuffled_posts(release, trial.split, trial.seed, seen)
    # Only the opening of a long post: it answers the title, and texts of one post are not independent.
    examples = list(islice((pieces[0] for post in posts if (pieces := cutter.examples(post))), trial.plans))
    if not examples:
        raise DiscorpusError(
            f"The {trial.split} split of {release.path} has no text that is new to the model and within "
            "its limits. Choose another with --split or --data."
        )
    plans = _plans(examples, generator, trial)
    groups = [[Output("", each.text, plan, each.id) for each, plan in zip(examples, plans, strict=True)]]
    if trial.sweeps:
        groups.append([*_sized(release, cutter, trial, seen), *_lengthened(examples, generator, trial)])
    # Apart, so that the sweeps do not change the test texts of a seed.
    outputs = [
        replace(asked, text=written.text)
        for group in groups
        for asked, written in zip(
            group, generator.generate([each.plan for each in group], sampling), strict=True
        )
    ]
    measured = generator.perplexity(examples)
    return Written(
        outputs,
        {
            "scores": {"perplexity": measured.perplexity, "with_boundaries": measured.with_boundaries},
            "texts": measured.texts,
            "settings": {"tokens": measured.tokens, "of": "the references, given their own whole plans"},
        },
    )


def _plans(examples: Sequence[PlannedText], generator: Generator, trial: Trial) -> list[Plan]:
    """A predicted tree takes neither its size nor the keyphrases' places from the reference."""
    plans = [each.plan for each in examples]
    if trial.trees == "reference":
        return plans
    predictor = load_predictor(trial.predictor, str(generator.device)) if trial.predictor else generator.trees
    trees = predictor.predict([plan.title for plan in plans], seed=trial.seed)
    return [_with_tree(plan, tree) for plan, tree in zip(plans, trees, strict=True)]


def _sized(release: Release, cutter: Cutter, trial: Trial, seen: Collection[str]) -> Iterator[Output]:
    """Subtrees of exactly each size at which recall is reported."""
    count = max(round(trial.plans * PLANS_A_SIZE), 1)
    for size in (size for size in RECALL_SIZES if size <= cutter.limits.edus):
        smaller = replace(cutter, limits=replace(cutter.limits, edus=size))
        posts = islice(shuffled_posts(release, trial.split, (trial.seed, size), seen), count * POSTS_SEARCHED)
        fitting = (post for post in posts if any(node.last - node.first + 1 == size for node in post.tree))
        exact = (each for post in fitting for each in smaller.examples(post) if each.plan.edus == size)
        yield from (Output("", each.text, each.plan, each.id, "recall") for each in islice(exact, count))


def _lengthened(examples: Sequence[PlannedText], generator: Generator, trial: Trial) -> Iterator[Output]:
    sizes = [size for size in LENGTHS if size <= generator.limits.edus]
    for number, example in enumerate(examples[: max(round(trial.plans * SWEEPS), 1)]):
        plan = replace(example.plan, keyphrases=example.plan.keyphrases[:FIXED_PHRASES])
        for tree in generator.trees.predict([""] * len(sizes), sizes, seed=trial.seed * trial.plans + number):
            yield Output("", None, _with_tree(plan, tree), example.id, "length")


def _with_tree(plan: Plan, tree: Sequence[Node]) -> Plan:
    return replace(plan, tree=tree, keyphrases=[Phrase(phrase.text) for phrase in plan.keyphrases])
