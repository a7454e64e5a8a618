"""One try at one EDU: it opens with a connective or by itself, and pauses where the EDU ends."""

import random
import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import torch
from torch import Tensor
from torch.nn import functional

from discorpus.annotators.parser.parser import Parser
from discorpus.trainers.generator.data.vocabulary import Vocabulary
from discorpus.trainers.generator.decoding.stepping import Stepper
from discorpus.trainers.generator.decoding.tokens import FREE, TokenRules, sample
from discorpus.trainers.generator.decoding.tracking import CHECK_EVERY
from discorpus.trainers.generator.model.network import Network
from discorpus.trainers.generator.plans.connectives import Cue
from discorpus.trainers.generator.plans.plan import Plan
from discorpus.trainers.generator.plans.sentences import AFTER_A_CLAUSE, capitalised, has_stop
from discorpus.trainers.generator.settings import Sampling

OPENING_TOKENS = 50
MOST_SURPRISE = 8.0
"""A *surprise* is how much lower a token's log chance is than that of the model's first choice."""
MOST_LOSS = 20.0
"""A connective that the user gave can be one that the rules forbid."""
EARLY_STOP = 5.0
"""What a full stop's log chance loses where the sentence is to go on."""
COOLING = 0.8
"""Times the temperature. The parser has no ear for fluency, and favours odd words that signal a relation."""
_SENTENCE_START, _MID_SENTENCE = re.compile("[A-Z]"), re.compile(r"I\b|[^A-Z]")


@dataclass
class Try:
    plan: Plan
    tokens: list[int]
    """The start token, then the text."""
    starts: list[int]
    """The place in `tokens` at which each EDU starts."""
    given: int
    """How many tokens the user gave, up to the last of them. They are never cut."""
    opening: bool
    """The next token starts an EDU."""
    row: int = 0
    """In the network's cache."""
    states: list[Tensor] = field(default_factory=list)
    """The network's, after each token that it has read."""
    breaks: Sequence[bool | None] = ()
    """Whether each EDU is to end a sentence. None leaves it to the model."""
    cues: list[Cue] = field(default_factory=list)
    """What the EDU has yet to open with."""
    signalled: frozenset[int] = frozenset()
    """The splits of the nodes that have their connective."""
    stops: dict[int, tuple[int, float]] = field(default_factory=dict)
    """The likeliest stop at each place in this EDU, with its surprise."""
    surprise: float = 0.0
    """Of all the tokens that the search put in."""
    losses: dict[int, float] = field(default_factory=dict)
    """The model's own loss for the token at each place where it had a say."""
    paused: bool = False
    ended: bool = False

    @property
    def is_in_last_edu(self) -> bool:
        return len(self.starts) > len(self.plan.tree)

    @property
    def edu_start(self) -> int:
        return self.starts[-1] if self.starts else 1

    @property
    def kept_losses(self) -> dict[int, float]:
        return {place: loss for place, loss in self.losses.items() if place < len(self.tokens)}

    @property
    def ends_sentence(self) -> bool | None:
        """Of the EDU that the next token belongs to."""
        return self.breaks[min(len(self.starts) - (not self.opening), len(self.plan.tree))]

    def continued(self, row: int) -> Try:
        """A copy that goes on in this row: with the next EDU, if this one is over."""
        copy = replace(self, tokens=[*self.tokens], starts=[*self.starts], states=[*self.states])
        copy.losses, copy.stops, copy.cues = self.kept_losses, {}, []
        copy.row, copy.opening, copy.paused = row, self.opening or self.paused, False
        return copy


@dataclass(frozen=True)
class Writer:
    network: Network
    vocabulary: Vocabulary
    rules: TokenRules
    parser: Parser
    sampling: Sampling
    token_chance: torch.Generator
    chance: random.Random

    @property
    def most_tokens(self) -> int:
        return self.sampling.max_tokens or self.network.limits.text_tokens

    def first_try(self, plan: Plan) -> Try:
        vocabulary = self.vocabulary
        if not (prefix := plan.prefix.strip()):
            return Try(plan, [vocabulary.start], [], 1, opening=True)
        ids, edus = vocabulary.ids_and_edus(prefix, self.parser.segment([prefix])[0])
        starts = [1 + edus.index(edu) for edu in sorted(set(edus))]
        return Try(plan, [vocabulary.start, *ids], starts, 1 + len(ids), opening=False)

    def advance(self, tries: Sequence[Try], stepper: Stepper) -> None:
        """One step of the network for each try. The segmenter finds the ends that the model misses."""
        self._read([each for each in tries if len(each.states) < len(each.tokens)], stepper)
        ready = [each for each in tries if len(each.states) == len(each.tokens)]
        self._extend(ready)
        long = (each for each in ready if (len(each.tokens) - each.edu_start + 1) % CHECK_EVERY == 0)
        self.cut([each for each in long if not each.paused])

    def cut(self, tries: Sequence[Try]) -> None:
        """Pause each try in whose latest EDU the segmenter finds another, and take that one off."""
        text_of = self.vocabulary.text
        tries = [each for each in tries if not each.opening and len(each.tokens) > each.given]
        sources = [each.starts[max(len(each.starts) - 2, 0)] for each in tries]  # The EDU before is context.
        texts = [text_of(each.tokens[source:]) for each, source in zip(tries, sources, strict=True)]
        for each, source, edus in zip(tries, sources, self.parser.segment(texts), strict=True):
            places = range(max(each.edu_start + 1, each.given), len(each.tokens))
            if not places:
                continue
            lengths = [len(text_of(each.tokens[source:place])) for place in places]
            if later := [edu.start for edu in edus if edu.start >= lengths[0]]:
                place = places[bisect_right(lengths, later[0]) - 1]
                del each.tokens[place:], each.states[place:]
                each.ended = False
                self._end_edu(each)

    def tensor(self, values: Sequence) -> Tensor:
        return torch.tensor(values, dtype=torch.long, device=self.token_chance.device)

    def _read(self, tries: list[Try], stepper: Stepper) -> None:
        """Show the network the first token of each try that it has not seen."""
        if not tries:
            return
        tries, steps = sorted(tries, key=lambda each: each.row), []
        for each in tries:
            at, starts = len(each.states), each.starts[1 : len(each.plan.tree) + 1]
            edu, opens = (bisect_right(starts, at), at in starts) if self.network.parts.tree else (0, False)
            steps.append((each.row, at, each.tokens[at], edu, opens))
        rows, position, *inputs = self.tensor(steps).unbind(1)
        states = stepper.step_rows(rows, position, max(step[1] for step in steps), *inputs)
        for each, state in zip(tries, states, strict=True):
            each.states.append(state.clone())  # A view would keep the whole batch's alive.

    def _extend(self, tries: list[Try]) -> None:
        """Add a token or a connective to each try, or pause it."""
        if not tries:
            return
        states, head = torch.stack([each.states[-1] for each in tries]), self.network.additions.boundaries
        longest = max(len(each.tokens) for each in tries)
        written = self.tensor([[FREE] * (longest - len(each.tokens) + 1) + each.tokens[1:] for each in tries])
        # Before the last EDU, a wish to end only ends the EDU.
        may_end = self.tensor([each.is_in_last_edu or not each.opening for each in tries]).bool()
        logits = self.rules.apply(self.network.logits(states), written, may_end)
        log_chances = logits.log_softmax(1)
        logits -= logits.amax(1, keepdim=True)
        self._steer_stops(tries, logits)
        connectives = [self._connective(each, row) for each, row in zip(tries, logits, strict=True)]
        if head and (rows := [at for at, each in enumerate(tries) if each.opening and each.starts]):
            logits[rows] = self._as_openings(logits[rows], states[rows])
        tokens = sample(logits.div_(COOLING), written, self.sampling, self.token_chance)
        opens = head(states, self.network.tokens(tokens)) > 0 if head else torch.zeros_like(may_end)
        firsts = [(each or [token])[0] for each, token in zip(connectives, tokens.tolist(), strict=True)]
        losses = log_chances.gather(1, self.tensor(firsts)[:, None]).neg().clamp(max=MOST_LOSS)[:, 0]
        for each, connective, token, is_boundary, loss in zip(
            tries, connectives, firsts, opens.tolist(), losses.tolist(), strict=True
        ):
            each.losses[len(each.tokens)] = loss
            if connective:
                self._add(each, connective)
            else:
                self._take(each, token, is_boundary)

    def _steer_stops(self, tries: list[Try], logits: Tensor) -> None:
        """Note how each sentence could end here, and hold back those that are to go on."""
        stops = self.rules.stops
        best, places = logits[:, stops].max(1)
        for each, stop, logit in zip(tries, stops[places].tolist(), best.tolist(), strict=True):
            each.stops[len(each.tokens)] = stop, min(-logit, MOST_SURPRISE)
        going_on = self.tensor([each.ends_sentence is False for each in tries])
        logits[:, stops] -= EARLY_STOP * going_on[:, None]

    def _take(self, attempt: Try, token: int, is_boundary: bool) -> None:
        word, before = self.rules.words[token], self.rules.words[attempt.tokens[-1]]
        is_boundary |= has_stop(before) and word[:1] == " " and word[1:2].isupper()
        if token == self.vocabulary.end:
            attempt.paused, attempt.ended = True, attempt.is_in_last_edu
        elif is_boundary and not attempt.opening and any(map(str.isalnum, self._edu_text(attempt))):
            has_stopped = has_stop(self._edu_text(attempt))
            self._end_edu(attempt)
            if attempt.is_in_last_edu and not (has_stopped or self.sampling.force_length):
                attempt.paused = not has_stop(self._edu_text(attempt))  # The model may now end the text.
        else:
            self._add(attempt, [token])

    def _add(self, attempt: Try, tokens: list[int]) -> None:
        if (room := self.most_tokens + 1 - len(attempt.tokens)) <= 0:
            attempt.paused = True
            return
        if attempt.opening:
            attempt.starts.append(len(attempt.tokens))
            attempt.opening = False
        attempt.tokens += tokens[:room]

    def _end_edu(self, attempt: Try) -> None:
        """Pause, with a stop in place of a comma or the like if the sentence is to end here."""
        attempt.paused = True
        if not attempt.ends_sentence or has_stop(self._edu_text(attempt)):
            return
        place = len(attempt.tokens)
        while not self.rules.words[attempt.tokens[place - 1]].strip(AFTER_A_CLAUSE) and place > 1:
            place -= 1
        if max(attempt.given, attempt.edu_start + 1) <= place <= self.most_tokens:
            stop, surprise = attempt.stops.get(place, (self.rules.full_stop, MOST_SURPRISE))
            del attempt.tokens[place:], attempt.states[place:]
            attempt.tokens.append(stop)
            attempt.surprise += surprise

    def _as_openings(self, logits: Tensor, states: Tensor) -> Tensor:
        """The likeliest tokens, each weighed by the boundary head's belief that it starts an EDU."""
        assert self.network.additions.boundaries
        best, tokens = logits.topk(min(OPENING_TOKENS, logits.shape[1]))
        embedded = self.network.tokens(tokens)
        opens = self.network.additions.boundaries(states[:, None].expand_as(embedded), embedded)
        best += functional.logsigmoid(opens) * (tokens != self.vocabulary.end)
        return torch.full_like(logits, -torch.inf).scatter_(1, tokens, best)

    def _connective(self, attempt: Try, logits: Tensor) -> list[int]:
        """The tokens that must come next, if any: the user's connective, or one drawn for a relation."""
        if not (attempt.opening or attempt.cues):
            return []
        text = self.vocabulary.text(attempt.tokens[1:])
        space = " " if text[-1:].strip() else ""
        starts_sentence = not space or has_stop(text)
        for words, place in attempt.plan.connectives:
            if attempt.opening and place == len(attempt.starts):
                ids = self.vocabulary.ids(space + (capitalised(words) if starts_sentence else words))
                attempt.given = len(attempt.tokens) + len(ids)
                attempt.signalled |= {cue.split for cue in attempt.cues}
                attempt.cues = []
                return ids
        last_word = text.lower().split()[-1:]
        while attempt.cues:
            split, weights = attempt.cues.pop(0)
            fits = (_SENTENCE_START if starts_sentence else _MID_SENTENCE).match
            options = {
                space + words: each
                for words, each in weights.items()
                if fits(words) and words.split()[:1] != last_word  # Not "But if", "if".
            }
            if ids := self._drawn(attempt, options, logits):
                attempt.signalled |= {split}
                return ids
        return []

    def _drawn(self, attempt: Try, weights: dict[str, float], logits: Tensor) -> list[int]:
        """The model's own chances tell "to" after "went" from "to" after "said"."""
        options = list(map(self.vocabulary.ids, weights))
        surprises = -logits[[ids[0] for ids in options]].cpu()
        chances = (-surprises).exp() * torch.tensor(list(weights.values())) * (surprises < MOST_SURPRISE)
        if not chances.sum() > 0:
            return []
        (drawn,) = self.chance.choices(range(len(options)), chances.tolist())
        attempt.surprise += surprises[drawn].item()
        return options[drawn]

    def _edu_text(self, attempt: Try) -> str:
        return self.vocabulary.text(attempt.tokens[attempt.edu_start :])
