"""Texts that a program wrote, or that a moderator pasted from a template."""

import re

_BOT_NAME = re.compile(
    r"^(?:automoderator|autotldr|totesmessenger|tweetposter|mentioned_videos)$|-modteam$|^bot[_-]"
    r"|(?<!ro)(?<!tal)(?<!ab)(?<!ca)(?<!sa)(?<!tur)bot[_-]*\d*$"  # but not robot, Talbot or turbot
)
_YOUR_POST = r"(?:your|this) \[?(?:comment|post|submission|thread)(?:\]\([^)]{0,300}\))?"
# A phrase that is quick to look for, and the pattern that settles it; both for lower-case text.
_TEMPLATES = [
    (
        "a bot",
        r"(?:^|[.!,(\[*_|]) ?(?:i am|i['’]m|this is) (?:just |only )?a bot ?(?:$|[.,!)\]*_|]|and this)",
    ),
    ("by a bot", r"this (?:\w+ )?was (?:posted|generated|created|performed) (?:automatically )?by a bot"),
    ("performed automatically", r"this action was performed automatically"),
    ("is the best tl;dr", r"\Athis is the best tl;dr i could make"),
    ("linked", r"\A\W*(?:the above post was just|this thread has been|someone has) linked (?:to|from)"),
    ("delta", r"\Aconfirmed\W+1 delta awarded"),
    (
        "removed",
        rf"\A[^\"“]{{0,160}}?(?<!if )(?<!why )(?<!when ){_YOUR_POST}(?: in /?r/\w+)? "
        r"(?:has been|was|is being) (?:automatically |temporarily )?\W{0,2}removed\b",
    ),
    ("removed", r"\A\W*(?:this has been )?removed(?: for| under| per|[:,]) (?:violating )?(?:comment )?rule"),
    ("a mod", r"\A(?:hi|hello)\b.{0,30}\s+i['’]m a mod(?:erator)? (?:in|of|at) /?r/"),
]
_COMPILED = [(phrase, re.compile(pattern, re.MULTILINE)) for phrase, pattern in _TEMPLATES]
_QUOTATION = re.compile(r"^ {0,3}(?:>|&gt;).*", re.MULTILINE)


def is_bot(author: str | None, markdown: str) -> bool:
    """Whether the account's name or the raw text gives away a bot or a moderator's stock notice."""
    if author and _BOT_NAME.search(author[:100].lower()):
        return True
    text = markdown.lower().replace("^", "").replace("&#32;", " ").replace("&amp;#32;", " ")
    # People quote a bot when they answer it.
    return any(phrase in text and pattern.search(_QUOTATION.sub("", text)) for phrase, pattern in _COMPILED)
