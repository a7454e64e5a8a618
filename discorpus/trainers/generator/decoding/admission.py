"""Refusing plans that are longer than the model was trained for."""

from discorpus.schemas.errors import DiscorpusError
from discorpus.trainers.generator.data.layout import Layout
from discorpus.trainers.generator.decoding.tracking import Segmenter
from discorpus.trainers.generator.plans.plan import Plan
from discorpus.trainers.generator.settings import Sampling

CONNECTIVE_TOKENS = 12


def check_lengths(plan: Plan, layout: Layout, sampling: Sampling, segment: Segmenter) -> None:
    vocabulary, parts, limits = layout.vocabulary, layout.parts, layout.limits
    most = sampling.max_tokens or limits.text_tokens
    if most > limits.text_tokens:
        raise DiscorpusError(f"max_tokens is {most}, and this model writes {limits.text_tokens}. Lower it.")
    if sampling.candidates > 1 and not plan.tree:
        raise DiscorpusError(
            "Candidates are ranked by the plan's tree, and it has none. Give a tree or a size."
        )
    if plan.connectives and not sampling.search:
        raise DiscorpusError(
            "Only the search can place a connective. Leave out --no-search, or the connective."
        )
    pieces = [("prefix", plan.prefix.strip(), most - 1)]
    pieces += [("title", plan.title, limits.title_tokens)] * parts.title
    pieces += [("claim", plan.claim, limits.title_tokens)] * parts.claim
    pieces += [("connective", phrase.text, CONNECTIVE_TOKENS) for phrase in plan.connectives]
    phrases = plan.keyphrases if parts.keyphrases else ()
    pieces += [("keyphrase", phrase.text, limits.keyphrase_tokens) for phrase in phrases]
    for name, text, tokens in pieces:
        if not vocabulary.fits(text, tokens):
            raise DiscorpusError(
                f"The {name} {text[:40]!r}… is over the limit of {tokens} tokens. Shorten it."
            )
    tokens = sum(1 + len(vocabulary.phrase(phrase.text)) for phrase in phrases)
    if tokens > limits.keyphrase_tokens:
        raise DiscorpusError(
            f"The keyphrases take {tokens} tokens, counting a marker for each, and the limit is "
            f"{limits.keyphrase_tokens}. Leave some out."
        )
    edus = len(segment([plan.prefix])[0]) if plan.prefix and plan.edus else 0
    if parts.tree and plan.edus and edus > plan.edus:
        raise DiscorpusError(
            f"The prefix has {edus} EDUs, and the tree only {plan.edus}. Shorten it, or give a larger tree."
        )
    for text, edu in plan.connectives:
        if (edu or 0) < edus:
            raise DiscorpusError(
                f"The prefix already opens the EDU of the connective {text!r}. Move one of them."
            )
