"""What happens to drafts once they are written."""

from collections.abc import Sequence

from discorpus.annotators.parser.parser import Parser
from discorpus.trainers.evaluation.metrics.trees import edit_distances
from discorpus.trainers.generator.decoding.loop import Draft
from discorpus.trainers.generator.decoding.tracking import Segmenter
from discorpus.trainers.generator.plans.plan import Plan


def within_length(drafts: Sequence[Draft], plans: Sequence[Plan], segment: Segmenter) -> list[Draft]:
    """Each draft, ended where its tree's last EDU closes, but never inside its prefix."""
    cut = list(drafts)
    numbers = [number for number, plan in enumerate(plans) if plan.tree]
    if numbers:
        for number, edus in zip(numbers, segment([drafts[each].text for each in numbers]), strict=True):
            plan = plans[number]
            if len(edus) > len(plan.tree) + 1:
                end = max(edus[len(plan.tree)].end, len(plan.prefix.strip()))
                cut[number] = Draft(drafts[number].text[:end], True)
    return cut


def closest(drafts: Sequence[Draft], plans: Sequence[Plan], parser: Parser) -> list[tuple[Draft, float]]:
    """Of each plan's run of drafts, the first with the lowest complete edit distance, and that distance."""
    count = len(drafts) // len(plans)
    parsed = parser.parse([draft.text for draft in drafts])
    scored = [
        (draft, edit_distances(plans[number // count].tree, discourse.tree).complete)
        for number, (draft, discourse) in enumerate(zip(drafts, parsed, strict=True))
    ]
    return [min(scored[at : at + count], key=lambda pair: pair[1]) for at in range(0, len(scored), count)]
