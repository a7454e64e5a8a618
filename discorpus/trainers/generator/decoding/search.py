"""Writing an EDU at a time: several tries at each, of which the parser's favourites go on.

Each plan has a `Beam` of tries, and each try has a row in the network's cache. A try pauses where its EDU
ends. Once all of a beam's tries have paused, they are scored, and the best are copied over the others.
"""

import random
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import torch
from torch import Tensor
from torch.nn import functional

from discorpus.annotators.parser.parser import Parser
from discorpus.trainers.generator.data.layout import Layout
from discorpus.trainers.generator.decoding.guide import Attempt, score_attempts
from discorpus.trainers.generator.decoding.stepping import Stepper
from discorpus.trainers.generator.decoding.tokens import FREE, TokenRules, sample
from discorpus.trainers.generator.decoding.tracking import Draft
from discorpus.trainers.generator.model.network import Network
from discorpus.trainers.generator.plans.connectives import ConnectiveTable
from discorpus.trainers.generator.plans.plan import Plan
from discorpus.trainers.generator.plans.sentences import capitalised, closed, has_stop
from discorpus.trainers.generator.settings import Sampling

KEPT = 2
WITH_CONNECTIVE = 0.6
"""The share of tries that open with a connective drawn for the relation. The others are the model's own."""
CHECK_EVERY = 12
"""Tokens of one EDU between two calls of the segmenter, which finds the ends that the model misses."""
OPENING_TOKENS = 50
# What a text loses, on the scale of the guide's log chances.
MISSING_EDU, UNFINISHED, ADDED_STOP = 8.0, 3.0, 3.0
SURPRISE = 0.2
"""For each unit of log chance by which a drawn connective is less likely than the model's first choice."""


@dataclass
class Try:
    plan: Plan
    row: int
    tokens: list[int]
    """The start token, then the text."""
    starts: list[int]
    """The place in `tokens` at which each EDU starts."""
    given: int
    """How many tokens the user gave, up to the last of them. They are never cut."""
    states: list[Tensor] = field(default_factory=list)
    """The network's, after each token that it has read."""
    opening: bool = False
    """The next token starts an EDU."""
    may_draw_connective: bool = False
    paused: bool = False
    ended: bool = False
    surprise: float = 0.0

    @property
    def is_in_last_edu(self) -> bool:
        return len(self.starts) > len(self.plan.tree)


@dataclass
class Beam:
    tries: list[Try]
    """Empty once the search is over."""
    best: Draft | None = None
    best_score: float = -torch.inf


@dataclass(frozen=True)
class Search:
    network: Network
    layout: Layout
    rules: TokenRules
    parser: Parser
    connectives: ConnectiveTable
    sampling: Sampling
    chance: torch.Generator
    connective_chance: random.Random

    @property
    def most_tokens(self) -> int:
        return self.sampling.max_tokens or self.network.limits.text_tokens

    def write(self, plans: Sequence[Plan]) -> list[Draft]:
        """`sampling.candidates` drafts for each plan in turn. Every plan has a tree."""
        width, count = self.sampling.search_width, self.sampling.candidates
        context = self.layout.padded([self.layout.context(plan) for plan in plans])
        stepper = Stepper(self.network, *(each.to(self.chance.device) for each in context.values()))
        stepper.keep(self._tensor(range(len(plans))).repeat_interleave(width * count))
        firsts = [first for first in map(self._first_try, plans) for _ in range(count)]
        beams = [
            Beam(_branches([first], range(number * width, (number + 1) * width), first.opening))
            for number, first in enumerate(firsts)
        ]
        while going := [each for beam in beams for each in beam.tries if not each.paused]:
            self._read([each for each in going if len(each.states) < len(each.tokens)], stepper)
            self._extend([each for each in going if len(each.states) == len(each.tokens)])
            every = CHECK_EVERY
            self._cut([each for each in going if (len(each.tokens) - _edu_start(each)) % every == every - 1])
            for beam in beams:
                if beam.tries and all(each.paused for each in beam.tries):
                    self._select(beam, stepper)
        return [beam.best for beam in beams if beam.best]

    def _first_try(self, plan: Plan) -> Try:
        vocabulary = self.layout.vocabulary
        if not (prefix := plan.prefix.strip()):
            return Try(plan, 0, [vocabulary.start], [], 1, opening=True)
        ids, edus = vocabulary.ids_and_edus(prefix, self.parser.segment([prefix])[0])
        starts = [1 + edus.index(edu) for edu in sorted(set(edus))]
        return Try(plan, 0, [vocabulary.start, *ids], starts, 1 + len(ids))

    def _read(self, tries: list[Try], stepper: Stepper) -> None:
        """Show the network the first token of each try that it has not seen."""
        if not tries:
            return
        steps = []
        for each in tries:
            at, starts = len(each.states), each.starts[1 : len(each.plan.tree) + 1]
            edu, opens = (bisect_right(starts, at), at in starts) if self.network.parts.tree else (0, False)
            steps.append((each.row, at, each.tokens[at], edu, opens))
        rows, position, *inputs = self._tensor(steps).unbind(1)
        states = stepper.step_rows(rows, position, max(step[1] for step in steps), *inputs)
        for each, state in zip(tries, states, strict=True):
            each.states.append(state.clone())  # A view would keep the whole batch's alive.

    def _extend(self, tries: list[Try]) -> None:
        """Add a token or a connective to each try, or pause it."""
        if not tries:
            return
        states, head = torch.stack([each.states[-1] for each in tries]), self.network.additions.boundaries
        longest = max(len(each.tokens) for each in tries)
        written = self._tensor(
            [[FREE] * (longest - len(each.tokens) + 1) + each.tokens[1:] for each in tries]
        )
        # Before the last EDU, a wish to end only ends the EDU.
        may_end = self._tensor([each.is_in_last_edu or not each.opening for each in tries]).bool()
        logits = self.rules.apply(self.network.logits(states), written[:, -1], may_end)
        connectives = [
            self._connective(each, row) if each.opening else []
            for each, row in zip(tries, logits, strict=True)
        ]
        if head and (rows := [at for at, each in enumerate(tries) if each.opening and each.starts]):
            logits[rows] = self._as_openings(logits[rows], states[rows])
        tokens = sample(logits, written, self.sampling, self.chance)
        opens = head(states, self.network.tokens(tokens)) > 0 if head else torch.zeros_like(may_end)
        for each, connective, token, is_boundary in zip(
            tries, connectives, tokens.tolist(), opens.tolist(), strict=True
        ):
            self._take(each, connective or [token], is_boundary)

    def _take(self, attempt: Try, tokens: list[int], is_boundary: bool) -> None:
        word, before = self.rules.words[tokens[0]], self.rules.words[attempt.tokens[-1]]
        starts_sentence = has_stop(before) and word[:1] == " " and word[1:2].isupper()
        if tokens == [self.layout.vocabulary.end]:
            attempt.paused, attempt.ended = True, attempt.is_in_last_edu
        elif len(attempt.tokens) > self.most_tokens:
            attempt.paused = True
        elif attempt.opening:
            attempt.starts.append(len(attempt.tokens))
            attempt.tokens += tokens[: self.most_tokens + 1 - len(attempt.tokens)]
            attempt.opening = False
        elif (is_boundary or starts_sentence) and any(map(str.isalnum, self._edu_text(attempt))):
            attempt.paused = True
        else:
            attempt.tokens += tokens

    def _as_openings(self, logits: Tensor, states: Tensor) -> Tensor:
        """The likeliest tokens, each weighed by the boundary head's belief that it starts an EDU."""
        assert self.network.additions.boundaries
        best, tokens = logits.topk(min(OPENING_TOKENS, logits.shape[1]))
        embedded = self.network.tokens(tokens)
        opens = self.network.additions.boundaries(states[:, None].expand_as(embedded), embedded)
        best += functional.logsigmoid(opens) * (tokens != self.layout.vocabulary.end)
        return torch.full_like(logits, -torch.inf).scatter_(1, tokens, best)

    def _connective(self, attempt: Try, logits: Tensor) -> list[int]:
        """The tokens with which the next EDU must open, if any: the user's, or drawn for its relation."""
        vocabulary, edu = self.layout.vocabulary, len(attempt.starts)
        text = vocabulary.text(attempt.tokens[1:])
        space = " " if text[-1:].strip() else ""
        for words, place in attempt.plan.connectives:
            if place == edu:
                starts_sentence = not space or has_stop(text)
                ids = vocabulary.ids(space + (capitalised(words) if starts_sentence else words))
                attempt.given = len(attempt.tokens) + len(ids)
                return ids
        weights = self.connectives.for_edu(attempt.plan.tree, edu) if attempt.may_draw_connective else {}
        if not weights:
            return []
        options = [vocabulary.ids(space + words) for words in weights]
        surprises = (logits.max() - logits[[ids[0] for ids in options]]).cpu()
        # The model's own chances tell "but" from "But", and "to" after "went" from "to" after "said".
        chances = ((-surprises).exp().double() * torch.tensor(list(weights.values()))).tolist()
        if not sum(chances) > 0:
            return []
        (drawn,) = self.connective_chance.choices(range(len(options)), chances)
        attempt.surprise += surprises[drawn].item()
        return options[drawn]

    def _cut(self, tries: Sequence[Try]) -> None:
        """Pause each try in whose latest EDU the segmenter finds another, and take that one off."""
        vocabulary = self.layout.vocabulary
        tries = [each for each in tries if not each.opening and len(each.tokens) > each.given]
        sources = [each.starts[max(len(each.starts) - 2, 0)] for each in tries]  # The EDU before is context.
        texts = [vocabulary.text(each.tokens[source:]) for each, source in zip(tries, sources, strict=True)]
        for each, source, edus in zip(tries, sources, self.parser.segment(texts), strict=True):
            places = range(max(_edu_start(each) + 1, each.given), len(each.tokens))
            if not places:
                continue
            lengths = [len(vocabulary.text(each.tokens[source:place])) for place in places]
            if later := [edu.start for edu in edus if edu.start >= lengths[0]]:
                place = places[bisect_right(lengths, later[0]) - 1]
                del each.tokens[place:], each.states[place:]
                each.paused, each.ended = True, False

    def _select(self, beam: Beam, stepper: Stepper) -> None:
        """Note the best finished text, and go on from the best unfinished ones while they can beat it."""
        forced, text_of = self.sampling.force_length, self.layout.vocabulary.text
        self._cut([each for each in beam.tries if forced or not each.ended])
        attempts, penalties, finished = [], [], []
        for each in beam.tries:
            text, penalty = text_of(each.tokens[1:]).rstrip("\ufffd").rstrip(), SURPRISE * each.surprise
            is_full = len(each.tokens) > self.most_tokens
            if forced and each.is_in_last_edu and not (each.ended or is_full):
                penalty += ADDED_STOP * (not has_stop(text))
                text, each.ended = closed(text), True
            if not each.ended and (each.is_in_last_edu or is_full):
                penalty += UNFINISHED + MISSING_EDU * max(len(each.plan.tree) + 1 - len(each.starts), 0)
            starts = [len(text_of(each.tokens[1:start])) for start in each.starts[: len(each.plan.tree) + 1]]
            attempts.append(Attempt(each.plan, text, starts))
            penalties.append(penalty)
            finished.append(each.ended or is_full)
        scores = [a - b for a, b in zip(score_attempts(self.parser, attempts), penalties, strict=True)]
        ranked = sorted(range(len(scores)), key=lambda at: -scores[at])
        for at in ranked:
            if finished[at] and scores[at] > beam.best_score:
                beam.best, beam.best_score = (
                    Draft(attempts[at].text.strip(), beam.tries[at].ended),
                    scores[at],
                )
        hopeful = [beam.tries[at] for at in ranked if not finished[at] and scores[at] > beam.best_score]
        distinct = list({tuple(each.tokens): each for each in hopeful}.values())
        if not distinct:
            beam.tries = []
            return
        parents = distinct if _awaits_its_relation(distinct[0]) else distinct[:KEPT]
        rows = [each.row for each in beam.tries]
        beam.tries = _branches(parents, rows, opening=True)
        stepper.copy([parents[at % len(parents)].row for at in range(len(rows))], rows)

    def _edu_text(self, attempt: Try) -> str:
        return self.layout.vocabulary.text(attempt.tokens[_edu_start(attempt) :])

    def _tensor(self, values: Sequence) -> Tensor:
        return torch.tensor(values, dtype=torch.long, device=self.chance.device)


def _branches(parents: Sequence[Try], rows: Sequence[int], opening: bool) -> list[Try]:
    """A copy of each parent in turn, until the rows are full."""
    branches = []
    for number, row in enumerate(rows):
        parent = parents[number % len(parents)]
        branch = replace(parent, tokens=[*parent.tokens], starts=[*parent.starts], states=[*parent.states])
        branch.row, branch.opening, branch.paused = row, opening, False
        branch.may_draw_connective = number < WITH_CONNECTIVE * len(rows)
        branches.append(branch)
    return branches


def _edu_start(attempt: Try) -> int:
    return attempt.starts[-1] if attempt.starts else 1


def _awaits_its_relation(attempt: Try) -> bool:
    """The parser cannot judge a first EDU or an "If" clause before the next is written, so all go on."""
    edu = len(attempt.starts) - 1
    leads = any(node.first == node.split == edu and node.nuclearity == "SN" for node in attempt.plan.tree)
    return edu == 0 or leads
