import pytest

from discorpus.annotators.cleaning import is_bot, is_empty, is_foreign, is_removed, is_too_long


def test_too_long():
    assert is_too_long("a" * 100_001)
    assert not is_too_long("é" * 100_000)


def test_removed():
    notices = [
        "[deleted]",
        "[removed]\n",
        "[ Removed by Reddit ]",
        "This was overwritten by an open source script.",
    ]
    assert all(map(is_removed, notices))
    assert not any(map(is_removed, ["", "Why does it say [deleted]?", "removed"]))


def test_empty():
    assert all(map(is_empty, ["", ";)", "[user] [email]"]))
    assert not any(map(is_empty, ["No.", "はい"]))


@pytest.mark.parametrize(
    "text",
    [
        "lol ya bruh",
        "omg lmaooo u rly did dat smh fr fr no cap",
        "NOOOOOOOOOOOOOOOOOOOOOOOOOOOOOOOOOOOOOO!!!!",
        "/r/menaconflicts /r/syriancivilwar /r/iraqconflict/",
        "ಠ_ಠ ok",
        "She just said “c'est la vie” and left.",
    ],
)
def test_short_or_slangy_english_is_kept(text):
    assert not is_foreign(text)


@pytest.mark.parametrize(
    "text",
    [
        "Das ist nicht gut, oder was meinst du dazu?",
        "Спасибо",
        "値段はいくらですか",
        "No sé qué hacer con mi vida ahora.",
    ],
)
def test_other_languages(text):
    assert is_foreign(text)


def test_bots_by_name():
    assert all(is_bot(name, "Hi") for name in ["AutoModerator", "RemindMeBot", "units_bot2", "books-ModTeam"])
    assert not any(is_bot(name, "Hi") for name in [None, "Talbot", "sad_robot", "botanist", "bottle"])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("5 km\n\n^I ^am ^a ^bot.", True),
        ("Hi `name`. Thanks for posting. However, [your comment](https://a.org) has been removed.", True),
        ("Removed for violating rule 3.", True),
        ("Do you really think I am a bot?", False),
        ("I'm a botanist.", False),
        ("&gt; I am a bot, and this action was performed automatically.\n\nNobody asked you.", False),
        ("I wonder why your comment was removed, since it was polite.", False),
    ],
)
def test_bots_by_text(text, expected):
    assert is_bot("someone", text) == expected
