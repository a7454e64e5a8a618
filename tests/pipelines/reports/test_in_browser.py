"""The pages in Chromium, with the network off."""

import shutil

import pytest

from discorpus.pipelines.reports.page import (
    bar_chart,
    details,
    figures,
    heat_table,
    line_chart,
    render_page,
    section,
)
from tests.pipelines.staged import example, labelled_post, post, release

MARKUP = "</script></svg><img src=x>&amp;\"'{{7*7}}"


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api", reason="needs playwright, from the dev extra")
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if program is None:
        pytest.skip("needs Chromium on PATH: apt-get install chromium")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser):
    """Opens a file, and fails the test on any error in the page or any further request."""
    page = browser.new_page(offline=True)
    problems = []
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(error))
    page.on("request", lambda request: request.is_navigation_request() or problems.append(request.url))

    def open_page(file):
        page.goto(file.as_uri())
        return page

    yield open_page
    page.close()
    assert problems == []


def shown_ids(page):
    return [facts.split()[-1] for facts in page.locator("article:visible h3 small").all_inner_texts()]


def headline(page):
    return dict(zip(page.locator("dt").all_inner_texts(), page.locator("dd").all_inner_texts(), strict=True))


def hints(page, title):
    return page.locator("figure", has_text=title).locator("svg title").all_text_contents()


def test_posts_are_counted_filtered_and_paged(visit, tmp_path):
    rows = [post(number) for number in range(24)]
    release(tmp_path, train=[*rows[:18], post(98), post(99)], test=[rows[20] | {"score": -1}])
    page = visit(release(tmp_path, train=rows[:20], test=rows[20:]).path / "report.html")
    expected = {"Read": "31", "Kept": "24", "Test": "4", "EDUs": str(sum(len(row["edus"]) for row in rows))}
    expected |= {"Rows added": "5", "Rows removed": "2", "Rows changed": "1"}
    assert expected.items() <= headline(page).items()
    assert {"garden: 15", "cooking: 5", "garden: 3", "cooking: 1"} <= set(hints(page, "by subreddit"))

    assert shown_ids(page) == []
    page.get_by_text("Show posts").click()
    seen = shown_ids(page)
    while page.get_by_role("button", name="Next").is_enabled():
        page.get_by_role("button", name="Next").click()
        seen += shown_ids(page)
    assert sorted(seen) == sorted(row["id"] for row in rows)

    page.select_option("[name=subreddit]", "cooking")
    page.select_option("[name=relation]", "Cause")
    causes = [row for row in rows if any(node["relation"] == "Cause" for node in row["tree"])]
    assert (
        sorted(shown_ids(page)) == sorted(row["id"] for row in causes if row["subreddit"] == "cooking") != []
    )
    assert set(page.locator("article:visible .chosen text").all_text_contents()) == {"Cause"}
    assert set(page.locator("article:visible tspan").all_text_contents()) == {"tomatoes"}


def test_post_text_stays_text_and_inside_its_column(visit, tmp_path):
    rows = [post(1, MARKUP, title=MARKUP, subreddit=MARKUP), post(2, "WWW Mmm 漢字" * 9, created_utc=None)]
    page = visit(release(tmp_path, train=rows).path / "report.html")
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 1)
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    overlaps = """() => [...document.querySelectorAll(".tree svg")].flatMap(svg => {
        const boxes = [...svg.querySelectorAll("text")].map(text => text.getBBox());
        return boxes.filter(a => a.x < 0 || boxes.some(b => a !== b && Math.abs(a.y - b.y) < 8
            && a.x < b.x + b.width && b.x < a.x + a.width))}).length"""
    assert page.evaluate(overlaps) == 0
    page.select_option("[name=subreddit]", MARKUP)
    assert page.locator("article:visible h3").inner_text().startswith(f"{MARKUP} r/{MARKUP}")
    assert "".join(page.locator("article:visible tspan").all_text_contents()).replace(
        " ", ""
    ) == MARKUP.replace(" ", "")


def test_the_language_is_described(visit, tmp_path):
    rows = [labelled_post(n, "the compost" if n % 4 else MARKUP) for n in range(60)]
    page = visit(release(tmp_path, train=rows).path / "report.html")

    def cells(title):
        lines = page.locator("figure", has_text=title).locator("tbody tr").all_inner_texts()
        return {name: rest for name, *rest in (line.split("\t") for line in lines)}

    def share(relation, wanted):
        names = [node["relation"] for row in rows if wanted(row) for node in row["tree"]]
        return round(100 * names.count(relation) / len(names), 1)

    shares = [
        share("Cause", lambda row, name=name: row["subreddit"] == name) for name in ("garden", "cooking")
    ]
    assert cells("Relations by subreddit")["Cause"] == list(map(str, shares))
    assert f"2024-02: {share('Contrast', lambda row: row['created_utc'].month == 2)}" in hints(
        page, "over time"
    )
    assert cells("set each subreddit apart") == {"garden": ["compost"], "cooking": [MARKUP]}
    causes = [each for row in rows for each in row["connectives"] if "Cause" in each["sense"]]
    explicit = sum(each["start"] < each["end"] for each in causes)
    count, _, words = cells("Connectives by sense")["Contingency: Cause"]
    assert (count, words) == (str(len(causes)), f"clause ({explicit})")


@pytest.mark.parametrize("width", [360, 1280])
def test_a_post_reads_as_text_and_fits_with_its_diagram_a_click_away(visit, tmp_path, width):
    row = labelled_post(1, "Zoë👩‍👩‍👧" + "w" * 200, edus=30)
    page = visit(release(tmp_path, train=[row]).path / "report.html")
    page.set_viewport_size({"width": width, "height": 800})
    assert row["id"] not in page.locator("body").inner_text()
    page.get_by_text("Show posts").click()
    assert page.locator(".reading").inner_text() == row["text"]
    assert not page.locator(".tree svg").is_visible()
    node = row["tree"][3]
    page.locator(".reading i").nth(node["split"]).hover()
    roles = page.locator("[data-role]").evaluate_all("units => units.map(unit => unit.dataset.role).join('')")
    left, right = node["nuclearity"]
    assert roles == left * (node["split"] - node["first"] + 1) + right * (node["last"] - node["split"])
    page.get_by_text("Diagram").click()
    assert page.locator(".tree svg").is_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_connectives(visit, tmp_path):
    pairs = [("so", "Contingency.Cause.Result")] * 3 + [
        ("none", "Contingency.Cause.Reason"),
        ("so", "Temporal"),
    ]
    rows = [example(number, *pair) for number, pair in enumerate(pairs)]
    page = visit(release(tmp_path, "connectives", train=rows).path / "report.html")
    assert page.locator(".heat td").all_inner_texts() == ["so", "3", "1", "none", "1", "–"]
    page.select_option("[name=sense]", "Temporal")
    assert page.locator("article:visible p").inner_text() == "It rained so we left <b>4</b>."
    assert page.locator("article:visible mark").inner_text() == "so"


def test_every_block_escapes_and_copes_with_no_data(visit, tmp_path):
    blocks = [
        MARKUP,
        figures({MARKUP: MARKUP}),
        heat_table(MARKUP, [MARKUP, "n"], [[MARKUP, 0]], MARKUP),
        details(MARKUP, {MARKUP: 1}),
        bar_chart("Bars", [MARKUP, "\x00"], {MARKUP: [1234, None], "b": [float("nan"), 0.5]}, x_title=MARKUP),
        line_chart("Lines", {MARKUP: [(1, 2)], "b": []}),
        bar_chart("Empty", [], {"a": []}),
        line_chart("Empty", {}),
    ]
    (tmp_path / "page.html").write_text(render_page(MARKUP, section(MARKUP, *blocks)), "utf-8")
    page = visit(tmp_path / "page.html")
    assert (page.title(), page.locator("img, script").count(), page.locator("svg").count()) == (MARKUP, 0, 4)
    assert hints(page, "Bars") == [f"{MARKUP}: 1,234", "\ufffd: 0.5"]
