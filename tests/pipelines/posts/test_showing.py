from discorpus.pipelines.forgetting import forget
from discorpus.pipelines.posts import api
from discorpus.pipelines.posts.records import reading
from tests.pipelines.posts.made_up import post, text, write

FILTERS = {"min_score": 0, "max_words": 100}


def test_a_dry_run_shows_raw_beside_cleaned_but_nothing_forgotten(build, tmp_path):
    # Long enough for the second source to be cut into several parts.
    filler = [
        post(number, selftext="[removed]", score=0)
        for number in range(100, 100 + reading._SMALLEST_PART // 150)
    ]
    quoting = post(2, selftext=f"> Why?\x1b\n\n{text(2)}")
    unwanted = [post(5, selftext=text(5, 9)), post(6, score=-1)]
    write(tmp_path / "dumps" / "a.jsonl", [post(1), post(3, selftext=text("p1")), post(4), *unwanted])
    build([*filler, quoting], "b.jsonl", filters=FILTERS)
    forget(tmp_path / "out", ids=["t3_p4"])
    build(filters=FILTERS)

    plan = build(function=api.plan, show=4, filters=FILTERS)
    kept = {record.id: record for record in plan.shown if not record.reason}
    assert {id: (record.source, record.raw) for id, record in kept.items()} == {
        "t3_p1": ("a.jsonl", text("p1")),
        "t3_p2": ("b.jsonl", f"> Why? \n\n{text(2)}"),
    }
    assert [record.reason for record in plan.shown[2:]] == ["duplicate", "filtered", "removed", "removed"]
    assert f"cleaned: <quote omitted>\n\n         {text(2)}" in str(plan)
    assert "nothing has changed" in str(plan)
    assert text("p4") not in str(plan)
