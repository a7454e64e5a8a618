"""The experiment's page: the paper's tables, and its figures of markedness and errors."""

from functools import reduce
from operator import getitem
from typing import Any

from discorpus.pipelines.reports.page import bar_chart, details, figures, render_page, section, table
from discorpus.pipelines.reports.page.blocks import Section
from discorpus.schemas.connectives.variants import Variant
from discorpus.trainers.connectives.scoring.inventory import MISMATCHES
from discorpus.trainers.connectives.scoring.scores import KINDS

Scores = dict[str, Any]

# The relations whose continuity the paper discusses (Asr and Demberg 2012).
PAPER_RELATIONS = ("Contingency.Cause", "Expansion.Instantiation", "Temporal.Asynchronous")
COLUMNS = {
    "Order, full": (True, "full"),
    "Order, connective": (True, "connective"),
    "No order, full": (False, "full"),
    "No order, connective": (False, "connective"),
}
ROWS = {"Full": "full", "Depth 2": "depth2", "Depth 1": "depth1", "Absent": "none"}


def experiment_page(results: dict[str, Any]) -> str:
    systems = [*results["models"], *results["baselines"]]
    # As in the paper, the charts show one pair: a model with senses and its twin without, if there is one.
    pair = [each[side] for each in results["comparisons"][:1] for side in ("first", "second")]
    charted = [each for each in systems if each["system"] in pair] or systems[:2]
    return render_page(
        "Generating connectives",
        _matches(results, systems),
        _errors(systems, charted),
        _markedness(systems, charted),
        _significance(results["comparisons"]),
        section(
            "Settings", *(details(each["system"], each["settings"]) for each in systems if each["settings"])
        ),
        subtitle=f"Release {results['release']}, {results['split']} split. Rates are percentages.",
    )


def _grid(title: str, matches: dict[str, float], unstripped: bool) -> str:
    if not any(Variant.named(name).unstripped == unstripped for name in matches):
        return ""
    rows = [
        [row, *(matches.get(Variant(sense, *column, unstripped).name) for column in COLUMNS.values())]  # type: ignore[arg-type]
        for row, sense in ROWS.items()
    ]
    return table(title, ["Sense", *COLUMNS], rows, "A dash marks a variant that was not run.")


def _matches(results: dict[str, Any], systems: list[Scores]) -> Section:
    first = systems[0]
    matches = {each["system"]: each["match"] for each in results["models"]}
    measures = [(kind, measure) for kind in KINDS for measure in ("precision", "recall", "f1")]
    return section(
        "Match",
        results.get("caveat", ""),
        figures(
            {
                "Items": first["items"],
                **{kind.title(): first[kind]["items"] for kind in KINDS},
                "Connectives recovered from references, %": results["extraction_recovery"],
            }
        ),
        bar_chart(
            "Match",
            [each["system"] for each in systems],
            {"Match": [each["match"] for each in systems]},
            horizontal=True,
        ),
        _grid("Match by variant", matches, unstripped=False),
        _grid("Match by variant, unstripped", matches, unstripped=True),
        _by_system(
            "Match by class",
            systems,
            {"All": ("match",)} | {name: ("classes", name, "match") for name in first["classes"]},
        ),
        _by_system(
            "Explicit and implicit connectives",
            systems,
            {f"{kind.title()} {measure.replace('f1', 'F1')}": (kind, measure) for kind, measure in measures},
        ),
    )


def _errors(systems: list[Scores], charted: list[Scores]) -> Section:
    relations = _relations(systems[0])
    blocks = []
    for error, title in (
        ("nonsister", "Connectives of another sense"),
        ("implicit", "Connectives wrongly left out"),
    ):
        paths = {name: (*path, "error_rates", error) for name, path in (relations | {"Overall": ()}).items()}
        blocks.append((_chart(title, charted, paths), _by_system(title, systems, paths)))
    classes = [
        _by_system(
            f"Mismatches of {kind} references",
            systems,
            {
                name.replace("_", " ").capitalize(): (kind, "mismatches", name)
                for name in MISMATCHES[not explicit :]
            },
        )
        for kind, explicit in KINDS.items()
    ]
    return section(
        "Errors",
        "A sister is attested with the reference's sense. Minus one, two and three count the levels to climb "
        "before the connective is attested. Error rates divide by all of a relation's items.",
        *(chart for chart, _ in blocks),
        *(numbers for _, numbers in blocks),
        *classes,
    )


def _markedness(systems: list[Scores], charted: list[Scores]) -> Section:
    charts, tables = [], []
    for measure in ("markedness", "implicitness"):
        paths = {name: (*path, measure, "system") for name, path in _relations(systems[0]).items()}
        reference = [_at(systems[0], (*path[:-1], "reference")) for path in paths.values()]
        charts.append(_chart(measure.title(), charted, paths, reference))
        tables.append(_by_system(measure.title(), systems, paths, reference))
    return section(
        "Markedness",
        "Continuous relations (Cause, Instantiation) should be more implicit and less marked than "
        "discontinuous ones (Comparison, Asynchronous).",
        *charts,
        *tables,
    )


def _significance(comparisons: list[Scores]) -> Section:
    if not comparisons:
        return section("Significance", "There is no pair of systems to compare.")
    cells = ("both", "only_first", "only_second", "neither", "p")
    distances = ("delta_first", "delta_second", "p", "one_sided_p")
    return section(
        "Significance",
        table(
            "McNemar's exact test on matches",
            ["First", "Second", "Items", "Both", "First only", "Second only", "Neither", "p"],
            [
                [each["first"], each["second"], kind, *(test[cell] for cell in cells)]
                for each in comparisons
                for kind, test in each["mcnemar"].items()
            ],
        ),
        table(
            "Approximate randomisation on markedness",
            ["First", "Second", "δ first", "δ second", "Paired p", "One-sided p"],
            [
                [each["first"], each["second"], *(each["randomisation"][key] for key in distances)]
                for each in comparisons
            ],
            "δ is the mean squared distance from the reference's markedness over the top-level classes.",
        ),
    )


def _relations(scores: Scores) -> dict[str, tuple[str, ...]]:
    finer: dict[str, tuple[str, ...]] = {
        name.partition(".")[2]: ("relations", name) for name in PAPER_RELATIONS if name in scores["relations"]
    }
    return {**{name: ("classes", name) for name in scores["classes"]}, **finer}


def _at(scores: Scores, path: tuple[str, ...]) -> Any:
    return reduce(getitem, path, scores)


def _series(
    systems: list[Scores], paths: dict[str, Any], reference: list[float] | None
) -> dict[str, list[Any]]:
    values = {each["system"]: [_at(each, path) for path in paths.values()] for each in systems}
    return {**values, "reference": reference} if reference else values


def _by_system(
    title: str, systems: list[Scores], paths: dict[str, Any], reference: list[float] | None = None
) -> str:
    rows = [[name, *values] for name, values in _series(systems, paths, reference).items()]
    return table(title, ["System", *paths], rows)


def _chart(
    title: str, systems: list[Scores], paths: dict[str, Any], reference: list[float] | None = None
) -> str:
    return bar_chart(title, list(paths), _series(systems, paths, reference))
