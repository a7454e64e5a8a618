"""Standoff and back, from the publisher's sources and from a reader's later ones."""

import csv
import shutil
import tarfile
from pathlib import Path

import pytest

import discorpus
from discorpus.pipelines.recipe import load_recipe
from discorpus.pipelines.standoff.writing import write_standoff
from discorpus.pipelines.storage.parquet import read_parquet
from discorpus.schemas.errors import DiscorpusError
from tests.pipelines.posts.made_up import comment, dropped, post, rows, text, threads, write

ROOT = Path(__file__).parents[3]
DELETED = {"selftext": "[deleted]", "author": "[deleted]"}


def table(path, records):
    path.parent.mkdir(exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(records[0]))
        writer.writeheader()
        writer.writerows(records)


def test_the_same_sources_give_the_same_rows(publish, rehydrate):
    marked_up = post(
        20, selftext=f"> A quote.\n\n**Naïve** 🙂 {text(1)}\n\nEdit: typo", subreddit="u_someone"
    )
    linked, gone = post(21, selftext=""), post(22, **DELETED)
    titled = [
        comment(30, 30),
        comment(31, 30, body="[deleted]", link_title="Only a dropped comment has this"),
    ]
    corpus = publish(
        [*threads(12), marked_up, linked, comment(21, 21), gone, comment(22, 22), *titled], shard_rows=5
    )
    result = rehydrate()
    assert rows(result.corpus) == rows(corpus)
    assert result.corpus.schema == corpus.schema
    assert list(rows(result.corpus)) == list(rows(corpus))
    assert (dropped(result.corpus), result.blanks) == ({}, {})
    assert rows(corpus)["t1_c22"]["title"] and rows(corpus)["t1_c30"]["title"]


def test_other_files_with_the_same_posts_give_the_same_rows(publish, rehydrate, tmp_path):
    records = [*threads(5), post(9, **DELETED), comment(9, 9)]
    corpus = publish(records)
    others = [post(100 + number, subreddit="elsewhere") for number in range(3)] + threads(3, start=200)
    result = rehydrate([each | {"score": 999} for each in records[::-1]] + others)
    assert rows(result.corpus) == rows(corpus)
    parts = (tmp_path / "back/private/records").glob("*.parquet")
    assert sum(len(read_parquet(part)) for part in parts) == len(records)


def test_the_publishers_cleaning_is_used(publish, rehydrate):
    corpus = publish([post(1, selftext=f"> It is so, they say.\n\n{text(1)}")], cleaning={"quotes": "keep"})
    assert rows(rehydrate().corpus) == rows(corpus)
    assert rows(corpus)["t3_p1"]["text"].startswith("It is so")


def test_deleted_edited_and_missing_posts_are_left_out_and_counted(publish, rehydrate):
    corpus = publish([post(number) for number in range(7)])
    same_length = post(2)["selftext"].replace("The", "Our", 1)
    mine = [
        post(0),
        post(1, **DELETED),
        post(2, selftext=same_length),
        post(4, removed_by_category="moderator"),
    ]
    mine += [post(3, selftext=post(3)["selftext"] + " And more."), post(5, author="[deleted]")]
    result = rehydrate(mine)
    before = rows(corpus)
    assert rows(result.corpus) == {"t3_p0": before["t3_p0"], "t3_p5": before["t3_p5"] | {"author": None}}
    assert dropped(result.corpus) == {"removed": 2, "changed": 2, "missing": 1}
    assert "t3_p6,missing" in result.left_out.read_text()
    assert "Rehydrated 2 of 7" in str(result) and "'author' in 1" in str(result)


@pytest.mark.parametrize("order", [1, -1])
def test_a_deletion_wins_unless_a_copy_is_known_to_be_later(publish, rehydrate, order):
    publish([post(number) for number in range(3)])
    old = [post(0), post(1), post(2, retrieved_on=2_000_000_000)]
    new = [post(1, **DELETED), post(2, retrieved_on=1_900_000_000, **DELETED)]
    assert set(rows(rehydrate(*[old, new][::order]).corpus)) == {"t3_p0", "t3_p2"}


def test_the_title_of_a_post_deleted_since_does_not_come_back(publish, rehydrate):
    replies = [comment(number, number, link_title=f"Question number {number}") for number in range(4)]
    publish([post(0), post(1), post(2, selftext=""), post(3, **DELETED), *replies])
    result = rehydrate("dumps", [post(1, **DELETED), post(2, **DELETED)])
    titles = [rows(result.corpus)[f"t1_c{number}"]["title"] for number in range(4)]
    assert titles == ["Question number 0", None, None, "Question number 3"]
    assert result.blanks == {"title": 2}


def test_flairs_and_parents_texts_come_back_unless_their_posts_have_changed(publish, rehydrate):
    posts = [post(number, link_flair_text=f"Flair {number}") for number in range(3)]
    replies = [comment(number, number) for number in range(3)] + [comment(9, 0, parent_id="t1_c0")]
    corpus = publish([*posts, *replies], parent_text=True, filters={"kinds": ["top_level", "reply"]})
    before = rows(corpus)
    assert all(row["parent_text"] and row["flair"] and row["depth"] for row in before.values())
    assert rows(rehydrate().corpus) == before

    later = [posts[1] | DELETED, posts[2] | {"selftext": text("edited")}]
    after = rows(rehydrate("dumps", later, out="later").corpus)
    assert after == before | {
        "t1_c1": before["t1_c1"] | dict.fromkeys(("title", "flair", "parent_text")),
        "t1_c2": before["t1_c2"] | {"parent_text": None},
    }


def test_forgetting_an_author_reaches_the_parents_that_are_not_rows(publish, rehydrate, tmp_path):
    publish(threads(2), parent_text=True, filters={"kinds": ["top_level"]})
    rehydrate()
    discorpus.forget(tmp_path / "back", authors=["writer_1"])
    left = rows(discorpus.open_corpus(tmp_path / "back"))
    assert left["t1_c0"]["parent_text"] and not (left["t1_c1"]["parent_text"] or left["t1_c1"]["title"])


def test_a_dump_gives_the_wanted_lines_whatever_their_form(publish, rehydrate):
    records = [post(number, id=f"x{number}a") for number in range(30)]
    records += [comment(n, n, id=f"y{n}a", link_id=f"t3_x{n}a", parent_id=f"t3_x{n}a") for n in range(30)]
    records += [comment(40, 40, id="123456", link_id="t3_gone", parent_id="t3_gone")]
    lender = comment(
        41, 41, id="lender", link_id="t3_gone", parent_id="t3_gone", body="", link_title="A title"
    )
    corpus = publish([*records[::3], lender])
    assert rows(corpus)["t1_123456"]["title"] == "A title"
    assert rows(rehydrate([*records[::3], *records[31::3], lender]).corpus) == rows(corpus)


def test_tables_with_ids_and_columns_of_their_own(publish, rehydrate, tmp_path):
    for name in "ab":
        records = [
            {"id": own, "post": text(name + own), "mood": f"{name} is cross", "stars": 3}
            for own in ("1", "2", "letter-to-my-landlord")
        ]
        table(tmp_path / f"dumps/{name}.csv", records)
    corpus = publish(columns={"rename": {"text": "post"}, "keep": {"mood": "string", "stars": "int"}})
    assert "t3_letter-to-my-landlord~2" in rows(corpus)
    assert rows(rehydrate("dumps/b.csv", "dumps/a.csv").corpus) == rows(corpus)

    table(tmp_path / "c.csv", [{"id": each["id"], "text": each["post"], "author": "bob"} for each in records])
    second = rows(rehydrate("c.csv", out="second").corpus)
    assert second == {name: row | {"mood": None} for name, row in rows(corpus).items() if name.endswith("~2")}
    discorpus.forget(tmp_path / "second", authors=["bob"])
    assert len(discorpus.open_corpus(tmp_path / "second")) == 0


def test_labels_of_the_publishers_recipe_need_the_readers_own(publish, rehydrate):
    columns = {"constants": {"dump.jsonl": {"side": "for"}}}
    corpus = publish(threads(2), columns=columns)
    assert rehydrate().blanks == {"side": 4}
    recipe = load_recipe(columns=columns)
    assert rows(rehydrate(config=recipe).corpus) == rows(corpus)


def test_a_task_whose_texts_were_cut_needs_no_tokenizer(publish, rehydrate, tmp_path):
    from tokenizers import Tokenizer, models, pre_tokenizers

    tokenizer = Tokenizer(models.WordLevel({"?": 0}, unk_token="?"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    (tmp_path / "words").mkdir()
    tokenizer.save(str(tmp_path / "words/tokenizer.json"))
    pairs = [{"prompt": f"Tell story {number}", "story": text(number)} for number in range(4)]
    corpus = publish(pairs, task={"max_tokens": 30, "tokenizer": str(tmp_path / "words")})
    shutil.rmtree(tmp_path / "words")
    assert all(row["text"].count(".") == 2 for row in rows(corpus).values())
    assert rows(rehydrate().corpus) == rows(corpus)


def test_a_release_of_format_1_says_why_posts_changed(rehydrate, tmp_path):
    with tarfile.open(ROOT / "tests/pipelines/posts/format_1/dataset.tar.xz") as archive:
        archive.extractall(tmp_path, filter="tar")
    corpus = discorpus.open_corpus(tmp_path / "out")
    write_standoff(corpus, tmp_path / "standoff")
    result, before = rehydrate(), rows(corpus)
    back = rows(result.corpus)
    assert back == {name: before[name] for name in back}
    # Format 1 cut addresses out of sentences, where they are now masked.
    assert set(before) - set(back) >= {
        name for name, row in before.items() if "The rules are at" in row["text"]
    }
    assert len(back) > len(before) / 2 and set(dropped(result.corpus)) == {"changed"}
    assert "version '3' of the cleaning" in str(result)
    assert len(list(result.corpus.posts())) == len(back)


def test_what_is_forgotten_stays_out(publish, rehydrate, tmp_path):
    publish(threads(4))
    rehydrate()
    discorpus.forget(tmp_path / "back", authors=["u/Writer_1"], ids=["t1_c2"])
    left = rows(discorpus.open_corpus(tmp_path / "back"))
    assert len(left) == 6 and "t3_p1" not in left and left["t1_c1"]["title"] is None
    again = rehydrate("dumps", threads(4)[::-1])
    assert rows(again.corpus) == left
    assert dropped(again.corpus) == {"forgotten": 2}
    discorpus.verify_releases(tmp_path / "back")


def test_rehydrating_again_adds_sources_and_remembers_deletions(publish, rehydrate):
    publish([post(number) for number in range(3)])
    assert len(rehydrate([post(0), post(1, **DELETED)]).corpus) == 1
    assert not rehydrate([post(0), post(1, **DELETED)]).is_new
    with pytest.raises(DiscorpusError, match="--allow-shrink"):
        rehydrate("dumps")
    assert set(rows(rehydrate("dumps", allow_shrink=True).corpus)) == {"t3_p0", "t3_p2"}


def test_a_built_corpus_and_a_rehydrated_one_do_not_replace_each_other(publish, rehydrate):
    publish(threads(2))
    rehydrate()
    with pytest.raises(DiscorpusError, match="that `build` made"):
        rehydrate(out="out")
    with pytest.raises(DiscorpusError, match="into the standoff folder"):
        rehydrate(out="standoff/back")
    with pytest.raises(DiscorpusError, match="rehydrate"):
        publish.build(out="back")


def test_the_wrong_sources_publish_nothing(publish, rehydrate, tmp_path):
    publish(threads(2))
    with pytest.raises(DiscorpusError, match=r"None of the 4 posts came back \(4 in none of your sources"):
        rehydrate(threads(2, start=5))
    assert not (tmp_path / "back/latest").exists()


def test_a_rehydrated_corpus_can_be_published_in_turn(publish, rehydrate, tmp_path):
    corpus = publish(threads(3))
    write_standoff(rehydrate().corpus, tmp_path / "again")
    assert rows(rehydrate(standoff="again", out="third").corpus) == rows(corpus)


def test_the_command_with_worker_processes(publish, cli, tmp_path):
    corpus = publish(threads(3))
    write(tmp_path / "later.jsonl", [post(1, **DELETED)])
    arguments = ("standoff", "dumps", "later.jsonl", "--out", "back", "--workers", "2")
    assert "1 removed" in cli("rehydrate", *arguments, cwd=tmp_path).stdout
    assert set(rows(discorpus.open_corpus(tmp_path / "back"))) == set(rows(corpus)) - {"t3_p1"}
    assert "<svg" in (tmp_path / "back/latest/report.html").read_text()
