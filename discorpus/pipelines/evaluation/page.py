"""The page of one or more systems' scores, with the plots of the RSTGen paper."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from discorpus.pipelines.reports.page import (
    bar_chart,
    details,
    heat_table,
    line_chart,
    render_page,
    section,
    table,
)
from discorpus.schemas.tree import RELATIONS
from discorpus.trainers.evaluation.outputs import Output, Result
from discorpus.trainers.generator.plans.distances import Distances

SAMPLES = 5
GROUPS = {
    "Control": ("edit_distance", "relation_recall", "length_control", "keyphrase_coverage"),
    "Quality": ("perplexity", "grammar", "redundancy", "focus", "coherence", "gruen"),
    "Words": ("bleu", "meteor", "distinct", "ms_jaccard"),
}
LABELS = {
    **{name: f"Edit distance, {name} ↓" for name in Distances._fields},
    "recall": "Relation recall",
    "conditional": "Recall where the position exists",
    "edu_error": "Error in EDUs ↓",
    "exact_edus": "Exact number of EDUs",
    "edu_correlation": "Correlation of EDU counts",
    "phrases": "Keyphrases used",
    "phrase_words": "Keyphrases' words used",
    "in_place": "Keyphrases in their EDU",
    "perplexity": "Perplexity ↓",
    "with_boundaries": "Perplexity with EDU boundaries ↓",
    "gruen": "GRUEN",
    "meteor": "METEOR",
    **{f"bleu_{order}": f"BLEU-{order}" for order in range(1, 5)},
    **{f"distinct_{order}": f"Distinct-{order}" for order in range(1, 5)},
    **{f"ms_jaccard_{order}": f"MS-Jaccard-{order}" for order in range(1, 5)},
}


@dataclass(frozen=True)
class System:
    name: str
    settings: dict[str, Any]
    metrics: dict[str, Result]
    outputs: Sequence[Output]

    def part(self, metric: str, key: str) -> Any:
        return self.metrics[metric].get(key, {})


def evaluation_page(systems: Sequence[System], title: str = "Generator evaluation") -> str:
    sections = [
        section("Cautions", *cautions(systems)),
        section("Scores", *(_scores(group, metrics, systems) for group, metrics in GROUPS.items())),
        section("Not computed", _missing(systems)),
        section("Relations", *_recall(systems)),
        section("Length", *_length(systems)),
        section("Tree edit distance", *_distances(systems)),
        section("Samples", *map(_samples, systems)),
        section("Settings", *map(_settings, systems)),
    ]
    counts = (f"{each.name}: {sum(o.experiment == 'test' for o in each.outputs):,} texts" for each in systems)
    return render_page(title, *(each for each in sections if each.blocks), subtitle="; ".join(counts))


def cautions(systems: Sequence[System]) -> list[str]:
    """Why the columns of the tables may not compare."""
    found = []
    if forced := [
        each.name
        for each in systems
        if each.settings.get("sampling", {}).get("force_length") and each.settings["parts"]["tree"]
    ]:
        found.append(
            f"Length was forced for {'; '.join(forced)}. Even an untrained model then scores well on control."
        )
    if guided := [each.name for each in systems if _is_judged_by_its_guide(each)]:
        found.append(
            f"The parser that chose the texts of {'; '.join(guided)} also scores them, which flatters "
            "their control. Name another with --parser accurate."
        )
    references = [
        Counter(
            output.reference for output in each.outputs if output.experiment == "test" and output.reference
        )
        for each in systems
    ]
    if others := [each.name for each, own in zip(systems, references, strict=True) if own != references[0]]:
        found.append(
            f"The references of {'; '.join(others)} are not those of {systems[0].name}. "
            "Scores that depend on plans or references, Distinct among them, do not compare."
        )
    return found


def _is_judged_by_its_guide(system: System) -> bool:
    sampling = system.settings.get("sampling", {})
    if not (sampling.get("search") or sampling.get("candidates", 1) > 1):
        return False
    judge = system.part("edit_distance", "settings").get("parser_fingerprint")
    return judge == system.settings["tracking_parser"]


def _scores(group: str, metrics: Sequence[str], systems: Sequence[System]) -> str:
    rows = [
        [LABELS.get(name, name.capitalize()), *(each.part(metric, "scores").get(name) for each in systems)]
        for metric in metrics
        for name in dict.fromkeys(name for each in systems for name in each.part(metric, "scores"))
    ]
    note = "Higher is better, except where marked ↓." if group != "Words" else "From 0 to 100."
    return table(group, ["Score", *(each.name for each in systems)], rows, note) if rows else ""


def _missing(systems: Sequence[System]) -> str:
    names: dict[tuple[str, str], list[str]] = {}
    for system in systems:
        for metric, result in system.metrics.items():
            if "not_computed" in result:
                names.setdefault((metric, result["not_computed"]), []).append(system.name)
    rows = [
        [metric, reason, "all" if len(lacking) == len(systems) else ", ".join(lacking)]
        for (metric, reason), lacking in names.items()
    ]
    return table("Metrics without a score", ["Metric", "Reason", "Systems"], rows) if rows else ""


def _recall(systems: Sequence[System]) -> Iterator[str]:
    overall = {each.name: found for each in systems if (found := each.part("relation_recall", "by_relation"))}
    relations = [name for name in RELATIONS if any(name in found for found in overall.values())]
    if not relations:
        return

    def recalls(found: dict[str, Any]) -> list[float | None]:
        return [found.get(name, {}).get("recall") for name in relations]

    yield bar_chart(
        "Recall by relation",
        relations,
        {name: recalls(found) for name, found in overall.items()},
        horizontal=True,
        note="The share of the plans' nodes whose relation the parser finds at the same position.",
    )
    for system in systems:
        if sizes := system.part("relation_recall", "by_edus"):
            header = ["Relation", *(f"{size['edus']} EDUs" for size in sizes)]
            rows = zip(relations, *(recalls(size["by_relation"]) for size in sizes), strict=True)
            counts = ", ".join(str(size["texts"]) for size in sizes)
            note = f"The paper's Figure 4. Texts in each column: {counts}."
            yield heat_table(f"Recall by length: {system.name}", header, rows, note)


def _length(systems: Sequence[System]) -> Iterator[str]:
    if produced := _series(systems, "length_control", "by_edus", "produced_edus"):
        sizes = sorted({size for points in produced.values() for size, _ in points})
        exact = {"exactly as asked": [(size, size) for size in (sizes[0], sizes[-1])]}
        yield line_chart("EDUs produced", produced | exact, x_title="EDUs asked for", y_title="Mean EDUs")
    for unit in "words", "sentences":
        if series := _series(systems, "length_control", "sweep", unit):
            note = "The paper's Figure 5: the keyphrases are fixed, and only the tree grows."
            title, mean = f"Length in {unit}", f"Mean {unit}"
            yield line_chart(title, series, x_title="EDUs asked for", y_title=mean, note=note)


def _distances(systems: Sequence[System]) -> Iterator[str]:
    for name in Distances._fields:
        if series := _series(systems, "edit_distance", "by_edus", name):
            note = "The paper's Figure 6. 0 is the tree that was asked for; a text without a tree scores 1."
            yield line_chart(f"{name.capitalize()} structure", series, x_title="EDUs asked for", note=note)


def _series(systems: Sequence[System], metric: str, part: str, value: str) -> dict[str, Any]:
    points = {each.name: [(row["edus"], row[value]) for row in each.part(metric, part)] for each in systems}
    return {name: each for name, each in points.items() if each}


def _samples(system: System) -> str:
    blocks = []
    for output in [each for each in system.outputs if each.experiment == "test"][:SAMPLES]:
        shown = output.to_dict() | {"keyphrases": "; ".join(each.text for each in output.plan.keyphrases)}
        names = [name for name in ("title", "claim", "tree", "keyphrases", "reference") if shown[name]]
        blocks.append("\n".join(f"{name.capitalize()}: {shown[name]}" for name in (*names, "text")))
    return details(f"{system.name}: the first outputs, unedited", "\n\n────────\n\n".join(blocks))


def _settings(system: System) -> str:
    metrics = {name: result["settings"] for name, result in system.metrics.items() if "settings" in result}
    return details(system.name, system.settings | {"metrics": metrics})
