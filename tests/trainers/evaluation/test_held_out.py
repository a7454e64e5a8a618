from dataclasses import replace

from discorpus.schemas.release.reader import open_release
from discorpus.trainers.held_out import HeldOut, seen_posts
from discorpus.trainers.tree_predictor.settings import PredictorSettings
from discorpus.trainers.tree_predictor.training import train_tree_predictor
from tests.trainers.generator.toy import toy_post, write_release

STORY = "It wouldn't rain that year, and so the old farmer sold his last two goats to the man from the city."


def post(name, text="Nothing to see.", title=None):
    return toy_post(0) | {"id": name, "text": text, "title": title}


def test_posts_with_a_test_id_prompt_or_text_are_found(tmp_path):
    tested = [
        post("story", STORY, "CMV: Goats don't help."),
        post("short", "Yes, I agree."),
        post("odd", "Hm."),
    ]
    task = write_release(tmp_path / "task", train=[post("train", "Own words.", "Sheep")], test=tested)
    leaks = [
        post("story"),
        post("longer", f"A preface. {STORY.upper()} And the rest."),
        post("edited", STORY.replace("city", "town").replace("'", "’")),
        post("tagged", title="[ WP ] goats do n't help CMV"),
    ]
    safe = [post("alike", "The old farmer sold his last two goats."), post("sheep", "Own words.", "Sheep")]
    base = write_release(tmp_path / "base", train=leaks + safe, validation=[post("copy", "yes I agree!")])
    held_out = HeldOut(open_release(task))
    assert held_out.found_in(open_release(base)) == {"story", "longer", "edited", "tagged", "copy"}
    assert not held_out.found_in(open_release(task))


def test_training_from_python_leaves_out_a_tasks_test_texts(tmp_path):
    own, copy, tested = (toy_post(seed) | {"id": str(at), "title": None} for at, seed in enumerate((1, 2, 2)))
    task = write_release(tmp_path / "task", train=[own, copy], test=[tested])
    manifest = replace(open_release(task).manifest, recipe={"task": {"name": "toy"}})
    (task / "manifest.json").write_text(manifest.to_json())
    run = train_tree_predictor(task, PredictorSettings("counts"))
    assert run.metrics["trees"] == 1
    assert run == train_tree_predictor(task, PredictorSettings("counts"), exclude={copy["id"]})


def test_a_post_that_moved_to_the_test_split_counts_as_seen(tmp_path, capsys):
    posts = [toy_post(seed) for seed in range(3)]
    old = write_release(tmp_path / "old", train=posts[:2], test=posts[2:])
    new = open_release(write_release(tmp_path / "new", train=posts[:1], test=posts[1:]))
    run = train_tree_predictor(old, PredictorSettings("counts"))
    assert seen_posts([run], new, "test") == {posts[1]["id"]}
    assert seen_posts([run], open_release(old), "test") == set()
    (old / "manifest.json").unlink()
    assert seen_posts([run], new, "test") == set()
    assert "may have seen some of these texts" in capsys.readouterr().err


def test_a_tasks_text_is_known_under_another_id_unless_it_was_excluded(tmp_path):
    task = write_release(tmp_path / "task", train=[toy_post(1) | {"id": "pair"}, toy_post(2)])
    manifest = replace(open_release(task).manifest, recipe={"task": {"name": "toy"}})
    (task / "manifest.json").write_text(manifest.to_json())
    corpus = open_release(write_release(tmp_path / "corpus", test=[tested := toy_post(1) | {"title": None}]))
    careless, careful = (
        train_tree_predictor(task, PredictorSettings("counts"), exclude) for exclude in ((), ("pair", "more"))
    )
    assert seen_posts([careless], corpus, "test") == {tested["id"]}
    assert seen_posts([careful], corpus, "test") == set()
