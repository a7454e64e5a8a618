import pytest

from discorpus.annotators.cleaning import clean, clean_title

CONTACTS = {
    "[phone]": [
        *[
            "415–555–0134",
            "415 – 555 – 0134",
            "415/555-0134",
            "415/555/0134",
            "(415) 555‑0134",
            "415.555.0134",
        ],
        *[
            "1-800-555-0100",
            "(1-888) 555-0143",
            "18005550134",
            "+49 30/1234567",
            "0171/1234567",
            "030 / 123456",
        ],
        *["06 12 34 56 78", "07700900123", "07700 900123"],
    ],
    "[email]": [
        *["jane (at) example (dot) co (dot) uk", "jane[at]example.com", "jane AT example DOT org"],
        *["jane dot doe at gmail dot com", "jane92 at gmail.com", "jane @ gmail . com", "jane@gmail"],
        *[
            "jane@example dot com",
            "jane.doe-at-example-dot-com",
            "jane{at}example{dot}net",
            "@jane@example.social",
        ],
    ],
    "[user]": [
        *["@jane", "@jane.doe_92", "@50jane", "jane#1234", "Jane.Doe_9#0042", "U/jane", "/user/jane"],
        *[
            "u/jane\\_doe",
            "u\\/jane",
            "\\/u\\/jane-doe",
            "u&#x2F;jane",
            "r/u_jane",
            "[jane\\_doe](/u/jane_doe)",
        ],
        *["[jane](https://www.reddit.com/user/jane/)", "[jane.doe](https://instagram.com/jane.doe?x=1)"],
    ],
    "[url]": [
        *["discord.gg/jane", "t.me/jane", "twitch.tv/jane", "linktr.ee/jane", "instagram.com/jane.doe"],
        *["reddit.com/u/jane", "old.reddit.com/user/jane\\_doe", "wa.me/4155550134", "bsky.app/profile/jane"],
    ],
    "[ip]": ["203.0.113.7", "10.0.0.1", "192.168.1.1:8080", "2001:db8::8a2e:370:7334"],
    "[card]": ["4111 1111 1111 1111", "4111-1111-1111-1111", "5555555555554444", "3782 822463 10005"],
    "[ssn]": ["078-05-1120", "078–05–1120"],
}


@pytest.mark.parametrize(("mask", "contact"), [(mask, each) for mask in CONTACTS for each in CONTACTS[mask]])
def test_contacts_are_masked_in_texts_and_titles(mask, contact):
    for treat in (clean, clean_title):
        assert treat(f"Try {contact}, or {contact}.") == f"Try {mask}, or {mask}."


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("My SSN is 078051120", "My SSN is [ssn]"),
        ("My card is 1234 5678 9012 3456", "My card is [card]"),
        ("Use the DNS server 8.8.8.8", "Use the DNS server [ip]"),
        ("Call me on 555–0134", "Call me on [phone]"),
        ("My snap is jane_92", "My snap is [user]"),
    ],
)
def test_the_words_before_settle_a_doubtful_contact(text, expected):
    assert clean(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "In 1990–2005, 2012 2013 2014 2015, 2019/2020, on 01/02/2024 or 2024–01–31 at 12:30:45",
        "It costs $1 200 000, 1.200.000.000, +1 000 000 000, 300/700/1000, 250–500–1000 or 256/512/1024",
        "Firefox 1.5.0.12, v10.0.0.1, version 24.1.2.3, Chrome 120.0.6099.71, section 3.2.1.4, § 32.1.2.3",
        "ISBN 978-0-306-40615-7, 3.1415926535897932, 4000000000000002.5, 1000000000000000, std::vector",
        "Meet @5pm @ the gym or @home, 10@$5, 1080p @60fps, f@ck, @#$%, an @example.com address",
        "See issue#1234, PR #5678, C#, #1 and Smith#2016",
        "I work at example.com, so look at example dot com.",
        "She was good at dot com deals. My Skype is broken.",
    ],
)
def test_what_only_resembles_a_contact_stays(text):
    assert clean(text) == text


def test_extensions_spaced_numbers_and_browsers():
    assert clean("Try 555-867-5309x12, or give 078 05 1120.") == "Try [phone], or give [ssn]."
    for text in ("Chrome 120.0.60.71 broke it.", "It went 100 25 2019 and 120 45 1234 56."):
        assert clean(text) == text
