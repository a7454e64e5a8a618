"""Whether texts do what their plans ask: relations, length, shape and keyphrases."""

import re
import statistics
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from discorpus.schemas.tree import RELATIONS
from discorpus.trainers.evaluation.outputs import NotComputed, Parsed, Result, means
from discorpus.trainers.generator.plans.distances import Distances, Recalled, edit_distances, recalled

RECALL_SIZES = (4, 8, 12, 16, 20)
_WORD = re.compile(r"\w+")


def edit_distance(texts: Sequence[Parsed], settings: Mapping[str, Any]) -> Result:
    def measured(group: Sequence[Parsed]) -> dict[str, Sequence[float]]:
        distances = [edit_distances(each.output.plan.tree, each.discourse.tree) for each in group]
        return dict(zip(Distances._fields, zip(*distances, strict=True), strict=True))

    by_edus = [
        {"edus": size, "texts": len(group)} | means(measured(group), {})["scores"]
        for size, group in _by_size(_planned(texts, "test", "recall")).items()
    ]
    return means(measured(_planned(texts, "test")), settings) | {"by_edus": by_edus}


def relation_recall(texts: Sequence[Parsed], settings: Mapping[str, Any]) -> Result:
    """`conditional` counts only the nodes whose position the text's tree has."""
    tested, sized = _planned(texts, "test"), _by_size(_planned(texts, "test", "recall"))
    nodes = _nodes(tested)
    if not nodes:
        raise NotComputed("no tree names a relation")
    return {
        "scores": {name: value for name, value in _recall(nodes).items() if name != "nodes"},
        "texts": len(tested),
        "settings": dict(settings),
        "by_relation": _by_relation(nodes),
        "by_edus": [
            {"edus": size, "texts": len(sized[size]), "by_relation": _by_relation(_nodes(sized[size]))}
            for size in RECALL_SIZES
            if size in sized
        ],
    }


def length_control(texts: Sequence[Parsed], settings: Mapping[str, Any]) -> Result:
    """`by_edus` is over the test plans, and `sweep` over plans that differ in nothing but their trees."""
    tested = _planned(texts, "test")
    asked = [len(each.output.plan.tree) + 1 for each in tested]
    found = [len(each.discourse.edus) for each in tested]
    gaps = [abs(one - other) for one, other in zip(asked, found, strict=True)]
    result = means({"edu_error": gaps, "exact_edus": [gap == 0 for gap in gaps]}, settings)
    varies = len(set(asked)) > 1 and len(set(found)) > 1
    result["scores"]["edu_correlation"] = statistics.correlation(asked, found) if varies else None
    sweep = [each for each in texts if each.output.experiment == "length" and each.output.plan.tree]
    return result | {"by_edus": _lengths(tested), "sweep": _lengths(sweep)}


def keyphrase_coverage(texts: Sequence[Parsed], settings: Mapping[str, Any]) -> Result:
    """Shares of all the phrases. `in_place` is over those that have an EDU, and wants them to touch it."""
    whole, words, in_place = [], [], []
    asked = [each for each in texts if each.output.plan.keyphrases]
    for each in asked:
        text, edus = each.discourse.text, each.discourse.edus
        vocabulary = set(_WORD.findall(text.lower()))
        for phrase in each.output.plan.keyphrases:
            if not (wanted := _WORD.findall(phrase.text)):
                continue
            matches = list(re.finditer(r"\b" + r"\W+".join(wanted) + r"\b", text, re.IGNORECASE))
            whole.append(bool(matches))
            words.append(statistics.fmean(word.lower() in vocabulary for word in wanted))
            if phrase.edu is not None:
                place = edus[phrase.edu : phrase.edu + 1]
                in_place.append(
                    any(m.start() < end and start < m.end() for m in matches for start, end in place)
                )
    if not whole:
        raise NotComputed('no output has "keyphrases"')
    shares: dict[str, Sequence[float]] = {"phrases": whole, "phrase_words": words, "in_place": in_place}
    return {
        "scores": {name: statistics.fmean(values) for name, values in shares.items() if values},
        "texts": len(asked),
        "settings": {**settings, "match": "whole words in order, in any case, whatever the punctuation"},
    }


def _planned(texts: Iterable[Parsed], *experiments: str) -> list[Parsed]:
    if planned := [each for each in texts if each.output.experiment in experiments and each.output.plan.tree]:
        return planned
    raise NotComputed('no output has the "tree" that was asked for')


def _by_size(texts: Iterable[Parsed]) -> dict[int, list[Parsed]]:
    groups = defaultdict(list)
    for each in texts:
        groups[len(each.output.plan.tree) + 1].append(each)
    return dict(sorted(groups.items()))


def _nodes(texts: Iterable[Parsed]) -> list[Recalled]:
    return [node for each in texts for node in recalled(each.output.plan.tree, each.discourse.tree)]


def _recall(nodes: Sequence[Recalled]) -> dict[str, Any]:
    hits, reached = sum(node.has_relation for node in nodes), sum(node.has_position for node in nodes)
    return {
        "recall": hits / len(nodes),
        "conditional": hits / reached if reached else None,
        "nodes": len(nodes),
    }


def _by_relation(nodes: Sequence[Recalled]) -> dict[str, dict[str, Any]]:
    groups = {name: [node for node in nodes if node.relation == name] for name in RELATIONS}
    return {name: _recall(group) for name, group in groups.items() if group}


def _lengths(texts: Iterable[Parsed]) -> list[dict[str, float]]:
    return [
        {
            "edus": size,
            "texts": len(group),
            "produced_edus": statistics.fmean(len(each.discourse.edus) for each in group),
            "words": statistics.fmean(len(each.output.text.split()) for each in group),
            "sentences": statistics.fmean(len(each.sentences) for each in group),
        }
        for size, group in _by_size(texts).items()
    ]
