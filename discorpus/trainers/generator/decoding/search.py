"""Writing an EDU at a time: several tries at each, of which the parser's favourites go on.

Each plan has a `Beam` of tries, and each try has a row in the network's cache. Once all of a beam's tries
have paused, they are scored, and the best are copied over the others.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import torch

from discorpus.trainers.generator.data.layout import Layout
from discorpus.trainers.generator.decoding.guide import Attempt, phrase_reward, repeat_penalty, score_attempts
from discorpus.trainers.generator.decoding.stepping import Stepper
from discorpus.trainers.generator.decoding.tracking import Draft
from discorpus.trainers.generator.decoding.tries import Try, Writer
from discorpus.trainers.generator.plans.breaks import draw_breaks
from discorpus.trainers.generator.plans.connectives import ConnectiveTable
from discorpus.trainers.generator.plans.plan import Plan
from discorpus.trainers.generator.plans.sentences import closed
from discorpus.trainers.generator.settings import Sampling

KEPT = 2
WITH_CONNECTIVE = 0.7
"""The share of tries that open with a connective drawn for the relation. The others are the model's own."""
# On the scale of the guide's log chances.
MISSING_EDU, UNFINISHED, SURPRISE = 8.0, 3.0, 0.4
FLUENCY = 1.0
"""What each EDU loses for each unit of the model's own mean loss on the text."""
POOR_EDU = 1.2
"""If even the best try loses this much, the EDU gets another round."""
MOST_ROUNDS = 3
EDUS_FOR_A_ROUND = 4
"""A text may have one extra round, and another for each of so many EDUs. That bounds its cost."""


@dataclass
class Branch:
    attempt: Try
    parent: Branch | None = None
    fit: float = 0.0
    """To the tree."""
    score: float | None = None
    """The fit, with rewards and penalties. None until it is judged."""
    draft: Draft | None = None
    """If the text is finished."""


@dataclass
class Beam:
    branches: list[Branch]
    """Empty once the search is over."""
    spare_rounds: float
    rounds: int = 1
    best: Draft | None = None
    best_score: float = -torch.inf


@dataclass(frozen=True)
class Search:
    writer: Writer
    layout: Layout
    connectives: ConnectiveTable

    @property
    def sampling(self) -> Sampling:
        return self.writer.sampling

    def write(self, plans: Sequence[Plan]) -> list[Draft]:
        """`sampling.candidates` drafts for each plan in turn. Every plan has a tree."""
        writer, width, count = self.writer, self.sampling.search_width, self.sampling.candidates
        context = self.layout.padded([self.layout.context(plan) for plan in plans])
        stepper = Stepper(writer.network, *(each.to(writer.token_chance.device) for each in context.values()))
        stepper.keep(writer.tensor(range(len(plans))).repeat_interleave(width * count))
        roots = [Branch(first) for first in map(writer.first_try, plans) for _ in range(count)]
        beams = [
            Beam(
                [self._branch(root, number * width + at, at) for at in range(width)],
                1 + (len(root.attempt.plan.tree) + 1) / EDUS_FOR_A_ROUND,
            )
            for number, root in enumerate(roots)
        ]
        while going := [each.attempt for beam in beams for each in beam.branches if not each.attempt.paused]:
            writer.advance(going, stepper)
            waiting = [beam for beam in beams if all(each.attempt.paused for each in beam.branches)]
            self._judge([each for beam in waiting for each in beam.branches if each.score is None])
            for beam in waiting:
                if beam.branches and not self._retry(beam):
                    self._select(beam, stepper)
        return [beam.best for beam in beams if beam.best]

    def _branch(self, parent: Branch, row: int, number: int) -> Branch:
        """A new try at the EDU after the parent's last, or at the rest of a prefix's."""
        old = parent.attempt
        new = old.continued(row)
        new.breaks = old.breaks or self._breaks(old)
        is_given = any(edu == len(new.starts) for _, edu in new.plan.connectives)
        if new.opening and (is_given or number < WITH_CONNECTIVE * self.sampling.search_width):
            cues = self.connectives.cues(new.plan.tree, len(new.starts), new.breaks)
            new.cues = [cue for cue in cues if cue.split not in new.signalled]
        return Branch(new, parent)

    def _breaks(self, first: Try) -> list[bool | None]:
        """The model punctuates around what the user gave."""
        plan = first.plan
        free = {*range(len(first.starts)), *((edu or 0) - 1 for _, edu in plan.connectives)}
        *drawn, last = draw_breaks(plan.tree, self.connectives.breaks, self.writer.chance)
        return [*(None if edu in free else each for edu, each in enumerate(drawn)), last]

    def _judge(self, branches: Sequence[Branch]) -> None:
        writer, forced, text_of = self.writer, self.sampling.force_length, self.layout.vocabulary.text
        writer.cut([each.attempt for each in branches if forced or not each.attempt.ended])
        attempts = []
        for branch in branches:
            each = branch.attempt
            text = text_of(each.tokens[1:]).rstrip("\ufffd").rstrip()
            starts = [len(text_of(each.tokens[1:start])) for start in each.starts[: len(each.plan.tree) + 1]]
            mean_loss = fmean(each.kept_losses.values() or [0])
            penalty = SURPRISE * each.surprise + FLUENCY * len(starts) * mean_loss + repeat_penalty(text)
            is_full = len(each.tokens) > writer.most_tokens
            if forced and each.is_in_last_edu and not (each.ended or is_full):
                text, each.ended = closed(text), True
            if not each.ended and (each.is_in_last_edu or is_full):
                penalty += UNFINISHED + MISSING_EDU * max(len(each.plan.tree) + 1 - len(each.starts), 0)
            attempts.append(Attempt(each.plan, text, starts))
            branch.score = phrase_reward(attempts[-1]) - penalty
            branch.draft = Draft(text.strip(), each.ended) if each.ended or is_full else None
        for branch, fit in zip(branches, score_attempts(writer.parser, attempts), strict=True):
            branch.fit, branch.score = fit, _score(branch) + fit

    def _retry(self, beam: Beam) -> bool:
        """If no try is good, write all but the best again. A row still holds what its parent wrote."""
        best = max(beam.branches, key=_score)
        assert best.parent
        is_poor = best.fit < best.parent.fit - POOR_EDU and not best.parent.attempt.is_in_last_edu
        if not (is_poor and beam.spare_rounds > 0 and beam.rounds < MOST_ROUNDS and len(beam.branches) > 1):
            return False
        beam.rounds, beam.spare_rounds = beam.rounds + 1, beam.spare_rounds - 1
        beam.branches = [
            each if each is best or not each.parent else self._branch(each.parent, each.attempt.row, number)
            for number, each in enumerate(beam.branches)
        ]
        return True

    def _select(self, beam: Beam, stepper: Stepper) -> None:
        """Note the best finished text, and go on from the best unfinished ones while they can beat it."""
        ranked = sorted(beam.branches, key=_score, reverse=True)
        for each in ranked:
            if each.draft and _score(each) > beam.best_score:
                beam.best, beam.best_score = each.draft, _score(each)
        hopeful = (each for each in ranked if not each.draft and _score(each) > beam.best_score)
        parents = list({tuple(each.attempt.tokens): each for each in hopeful}.values())
        if not parents:
            beam.branches = []
            return
        if not _awaits_its_relation(parents[0].attempt):
            del parents[KEPT:]
        rows = [each.attempt.row for each in parents]
        rows += [each.attempt.row for each in ranked if each.attempt.row not in rows]
        sources = [parents[at % len(parents)] for at in range(len(rows))]
        stepper.copy([each.attempt.row for each in sources], rows)
        beam.branches, beam.rounds = list(map(self._branch, sources, rows, range(len(rows)))), 1


def _score(branch: Branch) -> float:
    assert branch.score is not None
    return branch.score


def _awaits_its_relation(attempt: Try) -> bool:
    """The parser cannot judge a first EDU or an "If" clause before the next is written, so all go on."""
    edu = len(attempt.starts) - 1
    leads = any(node.first == node.split == edu and node.nuclearity == "SN" for node in attempt.plan.tree)
    return edu == 0 or leads
