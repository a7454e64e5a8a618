import shutil
from pathlib import Path

from discorpus.pipelines.posts import api

EXPORTS = Path(__file__).parents[1] / "sources" / "exports"


def test_a_build_and_its_dry_run_say_what_was_understood(build, tmp_path):
    (tmp_path / "dumps").mkdir(exist_ok=True)
    shutil.copy(EXPORTS / "dump_script_comments.csv", tmp_path / "dumps")
    (tmp_path / "dumps" / "tea.csv").write_text(
        "Date,Content\n01/04/2023,I like green tea because it is mild. My sister will only drink it black.\n"
    )
    columns = {"day_first": True, "constants": {"tea.csv": {"subreddit": "tea", "label": "calm"}}}
    plan, result = build(function=api.plan, columns=columns), build(columns=columns)
    for summary in (str(plan), str(result)):
        assert "5 records with text from body, id from link, thread from link" in summary
        assert "1 record with text from Content, subreddit from the recipe, date from Date" in summary
        assert "no thread: replies can fall in different splits" in summary
    rows = {(post.subreddit, post.extra["label"], post.created_utc.month) for post in result.corpus}
    assert rows == {("renting", None, 4), ("tea", "calm", 4)}
