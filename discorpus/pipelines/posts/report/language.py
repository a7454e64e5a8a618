"""What the report says about a corpus's relations, connectives and keyphrases."""

from collections import Counter, defaultdict

from discorpus.pipelines.posts.report.keyphrases import LEAST_RATIO, SAMPLED_POSTS, key_phrases
from discorpus.pipelines.posts.report.statistics import Statistics
from discorpus.pipelines.reports.page import bar_chart, heat_table, section, table
from discorpus.pipelines.reports.page.blocks import Section
from discorpus.schemas.connectives.example import at_depth
from discorpus.schemas.release.reader import Release
from discorpus.schemas.tree import NUCLEARITIES

_SUBREDDITS, _LINES, _CONNECTIVES = 12, 5, 5
_MOST_MONTHS, _FEWEST_NODES = 48, 20


def language_sections(release: Release, statistics: Statistics) -> list[Section]:
    relations = [name for name, _ in statistics.total("relation").most_common()]
    sizes = Counter(
        {name: each.total() for name, each in statistics.tallies["relation by subreddit"].items()}
    )
    subreddits = [name for name, _ in sizes.most_common(_SUBREDDITS)]
    return [
        section(
            "Relations",
            "These are a model's labels, and the posts of one thread resemble each other. Before you rely on "
            "a difference, run discorpus stats, which gives its interval and the parser's score.",
            _overall(statistics, relations),
            _over_time(statistics, relations[:_LINES]),
            _by_subreddit(statistics, relations, subreddits),
        ),
        section(
            "Connectives and keyphrases",
            _connectives(statistics),
            _keyphrases(release, statistics, subreddits),
        ),
    ]


def _overall(statistics: Statistics, relations: list[str]) -> str:
    series = statistics.series("relation", NUCLEARITIES, relations)
    nodes = max(sum(map(sum, series.values())), 1)
    return bar_chart(
        "Nodes by relation and nuclearity",
        relations,
        series,
        horizontal=True,
        stacked=True,
        note=", ".join(f"{kind} {sum(counts) / nodes:.0%}" for kind, counts in series.items())
        + " (N is a nucleus, S a satellite)",
    )


def _by_subreddit(statistics: Statistics, relations: list[str], subreddits: list[str]) -> str:
    tallies = statistics.tallies["relation by subreddit"]
    columns = {name: tallies[name] for name in subreddits}
    return heat_table(
        "Relations by subreddit",
        ["", *(name or "(unknown)" for name in columns)],
        [[relation, *(_percent(counts, relation) for counts in columns.values())] for relation in relations],
        note="Percent of each subreddit's relations. A row is darkest where that relation is commonest."
        + f" These are the {len(columns)} largest of {len(tallies):,}." * (len(tallies) > len(columns)),
        by_row=True,
        decimals=1,
        blank=0.5,
    )


def _over_time(statistics: Statistics, relations: list[str]) -> str:
    tallies, months = statistics.tallies["relation by month"], statistics.months()
    unit, length = ("month", len("2016-03")) if len(months) <= _MOST_MONTHS else ("year", len("2016"))
    periods: dict[str, Counter[str]] = defaultdict(Counter)
    for month in months:
        periods[month[:length]].update(tallies.get(month, {}))
    known = {period for period, counts in periods.items() if counts.total() >= _FEWEST_NODES}
    if len(known) < 2:
        return ""
    return bar_chart(
        "Relations over time",
        list(periods),
        {
            relation: [
                _percent(counts, relation) if period in known else None for period, counts in periods.items()
            ]
            for relation in relations
        },
        lines=True,
        note=f"The commonest, in percent of each {unit}'s relations, where it has {_FEWEST_NODES} or more",
    )


def _connectives(statistics: Statistics) -> str:
    senses: dict[str, Counter[str]] = defaultdict(Counter)
    for sense, counts in statistics.tallies.get("connective by sense", {}).items():
        senses[at_depth(sense, 2)].update(counts)
    if not senses:
        return "This release has no connectives."
    rows = []
    for sense, counts in sorted(senses.items(), key=lambda item: -item[1].total()):
        words = [f"{word} ({count:,})" for word, count in counts.most_common() if word][:_CONNECTIVES]
        rows.append((sense.replace(".", ": "), counts.total(), round(_percent(counts, "")), ", ".join(words)))
    return table(
        "Connectives by sense",
        ["Sense", "Count", "% implicit", "Commonest connectives"],
        rows,
        note="PDTB-3's senses at their second level. An implicit relation has no connective.",
        wide=True,
    )


def _keyphrases(release: Release, statistics: Statistics, subreddits: list[str]) -> str:
    rows = [
        (name or "(unknown)", ", ".join(phrases))
        for name, phrases in key_phrases(release, subreddits).items()
    ]
    title, note = (
        "Keyphrases that set each subreddit apart",
        f"At least {LEAST_RATIO} times as common there as in the rest.",
    )
    if len(statistics.total("subreddit")) == 1:
        title, note = "Commonest keyphrases", "There is no other subreddit to compare with."
    if release.manifest.rows() > SAMPLED_POSTS:
        note += f" From a sample of up to about {SAMPLED_POSTS:,} posts."
    return (
        table(title, ["Subreddit", "Keyphrases"], rows, note, wide=True)
        if rows
        else "No keyphrase stands out."
    )


def _percent(counts: Counter[str], name: str) -> float:
    return round(100 * counts[name] / counts.total(), 1)
