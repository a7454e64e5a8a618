import json
from pathlib import Path

import pytest

from discorpus.annotators.cleaning import is_bot, is_empty, is_foreign, is_removed, is_too_long, judge
from discorpus.schemas.cleaning import Cleaning


def test_too_long():
    assert is_too_long("a" * 100_001)
    assert not is_too_long("é" * 100_000)


def test_removed():
    notices = [
        "[deleted]",
        "[removed]\n",
        "[ Removed by Reddit ]",
        "This was overwritten by an open source script.",
        "\\[ Removed by Reddit in response to a copyright notice. \\]",
        "[This comment has been deleted]",
        "Sorry, this post was removed by Reddit's filters.",
        "[deleted]  \n ^^^^0.0573 \n &gt; [What is this?](https://example.com/1)",
        "lamp tree sofa\n\n*This post was mass deleted and anonymized with [Redact](https://example.com)*",
        "This comment has been edited in protest of Reddit's API changes. Goodbye.",
        "Removed in protest of the killing of third-party apps",
        "I have deleted all my comments in protest.",
        "Comment removed with Power Delete Suite",
    ]
    people = [
        "",
        "Why does it say [deleted]?",
        "removed",
        "&gt; This comment has been overwritten\n\nA pity, it was good.",
        'Half the thread says "mass deleted and anonymized with Redact" now.',
        "I deleted my account in protest, but came back because I missed it.",
        "My post was removed because of the API changes.",
    ]
    assert all(map(is_removed, notices))
    assert not any(map(is_removed, people))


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
    assert all(is_bot(name, "Hi") for name in ["AutoModerator", "RemindMeBot", "books-ModTeam"])
    assert not any(
        is_bot(name, "Hi")
        for name in [None, "Talbot", "sad_robot", "NotABot123", "pizza_bot", "botanist", "bottle"]
    )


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


def test_a_bot_like_name_counts_with_a_footer_or_a_template():
    signed = "It is 5 km.\n\n---\n\n^[Feedback](https://example.com)"
    assert is_bot("units_bot2", signed)
    assert not is_bot("someone", signed)
    texts = [
        "That is about 5 km in metric units",
        "That is about 12 km in metric units",
        "I like my own words",
    ]
    first, second, other = (judge(text, Cleaning(), author="units_bot2").template for text in texts)
    assert first == second != other
    assert judge(texts[0], Cleaning(), author="someone").template is None


@pytest.mark.parametrize(
    ("text", "setting", "reason"),
    [
        ("> Is it?\n\nYes.", "quotes", "filtered"),
        ("> Is it?\n\nYes.", "edits", None),
        ("Yes.\n\nEdit: typo", "edits", "filtered"),
        ("Yes.\n\nETA: I was wrong.", "edits", "filtered"),
        ("Yes.\n\nETA: 5 minutes", "edits", None),
    ],
)
def test_posts_with_quotes_or_notes_can_be_dropped(text, setting, reason):
    assert judge(text, Cleaning(**{setting: "drop"})).reason == reason


def test_recent_posts():
    lines = (Path(__file__).parent / "RS_recent.ndjson").read_text(encoding="utf-8").splitlines()
    posts = {post["id"]: post for post in map(json.loads, lines[1:])}
    verdicts = {id: judge(post["selftext"], Cleaning(), author=post["author"]) for id, post in posts.items()}
    assert {id: verdict.reason or verdict.text for id, verdict in verdicts.items()} == {
        "p2": "removed",
        "p3": "removed",
        "p4": "If you want the deposit back, write to the agency first. "
        "They usually pay once they see a date in the letter.",
        "p5": "empty",
        "p6": "We tried the cheaper paint, but it peeled after a month. "
        "So we sanded the wall and started again.",
        "p7": "You can read the lease at [url] and then decide, but [url] is clearer.",
        "p8": posts["p8"]["selftext"],
        "p9": "My sister moved north to find work. When the plant closed, she came home and opened a bakery.",
        "p10": "If the flat is still free, ring [phone] or write to [email]. "
        "I am [user] elsewhere, and we chat at [url] because it is quicker.",
    }


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("Yeah. This is a bot, so report it and move on.", None),
        ('It said "I am a bot, and this action was performed automatically" to me.', None),
        ("I think your comment was removed because you linked a shop.", None),
        ("Weird, this post was removed from the front page.", None),
        ("Here is the link.\n\n*This is a bot.*", "bot"),
        ("Your post was removed.", "bot"),
        ("Sorry, but this post was removed under rule 2.", "bot"),
        ("I have left. This comment was edited using Power Delete Suite.", "removed"),
        ("The content of this post was permanently removed. Redact was used to delete it.", "removed"),
        ("[Original comment removed. I no longer wish to be here.]", "removed"),
        ("[This post has been self-removed]", "removed"),
        ("You can wipe a history using Power Delete Suite, and I edited mine with it.", None),
    ],
)
def test_people_who_speak_of_bots_and_removals_are_told_from_notices(text, reason):
    assert judge(text, Cleaning()).reason == reason
