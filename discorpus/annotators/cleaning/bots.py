"""Texts that a program wrote, or that a moderator pasted from a template."""

import re
from zlib import crc32

_KNOWN_NAMES = """
    automoderator autotldr totesmessenger totes_meta_bot tweetposter tweetsincommentsbot twittertostreamable
    mentioned_videos deltabot remindmebot wikitextbot wikisummarizerbot autowikibot wikimobilelinkbot
    helperbot_ sneakpeekbot amputatorbot repostsleuthbot savevideo savevideobot vredditdownloader stabbot
    gifreversingbot haikusbot haikubot-1911 sokkahaikubot b0trank goodbot_badbot whynotcollegeboard
    commonmisspellingbot converter-bot metric_units imguralbumbot youtubefactsbot xkcd_transcriber
    mtgcardfetcher hearthscan-bot table_it_bot timezone_bot nice-scores shakespeare-bot
    paid-not-payed-bot of_patrol_bot couldwouldshouldbot anti-gif-bot fatfingerhelperbot linkfixerbot
    snapshillbot alphabet_order_bot luckynumber-bot same_subreddit_bot sub_doesnt_exist_bot judgement_bot_aita
    transcribot qualityvote flairhelperbot magic_eye_bot botdefense goodreads-bot
    littlehelperrobot directimagelinkerbot originalpostsearcher video_descriptionbot updatemebot
"""
_KNOWN = frozenset(_KNOWN_NAMES.split())
_BOT_LIKE_NAME = re.compile(
    r"bot(?:[\d_-]|$)|^bot[_-]|^auto[_-]|(?-i:[a-z]Bot[A-Z]|^(?:Auto|Bot)[A-Z])", re.I
)
# Small print or a rule, and then what bots say of themselves. With a bot-like name, that is proof enough.
_FOOTER = re.compile(
    r"(?:\^|^(?:-{3}|\*{3}|_{3})[-*_ ]*+\s{1,4}+)[^\n^]{0,200}?"
    r"(?:bot\b|github\.com|message/compose|\b(?:faq|feedback|opt.?out|summon|source code)\b)",
    re.MULTILINE,
)
_PATTERN_WORD = re.compile(r"[^\W\d_]+")
_PATTERN_WORDS = 4
_YOUR_POST = r"(?:your|this) \[?(?:comment|post|submission|thread)(?:\]\([^)]{0,300}\))?"
# A phrase that is quick to look for, and the pattern that settles it; both for lower-case text.
_TEMPLATES = [
    (
        "a bot",
        r"(?:^|[.!,(\[*_|]) ?(?:i am|i['’]m) (?:just |only )?a bot ?(?:$|[.,!)\]*_|]|and this)",
    ),
    # People say this of each other, so it must be small print, or go on as bots do.
    (
        "this is a bot",
        r"[(\[*_|] ?this is a bot ?[.,!)\]*_|]"
        r"|this is a bot\b.{0,80}?(?:b[el]+ep|automatic|contact|feedback)",
    ),
    ("by a bot", r"this (?:\w+ )?was (?:posted|generated|created|performed) (?:automatically )?by a bot"),
    ("performed automatically", r"this action was performed automatically"),
    ("will be messaging you", r"\Ai will be messaging you (?:on|in) "),
    ("is the best tl;dr", r"\Athis is the best tl;dr i could make"),
    ("linked", r"\A\W*(?:the above post was just|this thread has been|someone has) linked (?:to|from)"),
    ("awarded", r"\Aconfirmed\W+1 (?:delta|point) awarded"),
    (
        "removed",
        rf"\A[^\"“]{{0,160}}?(?<!if )(?<!why )(?<!when )(?<!think )(?<!guess )(?<!like ){_YOUR_POST}"
        r"(?: in /?r/\w+)? (?:has been|is being"
        r"|was(?=[^?]{0,300}?(?:rule|reason|violat|guideline|mod|automat)))"
        r" (?:automatically |temporarily )?\W{0,2}removed\b",
    ),
    ("removed", r"\Ayour (?:comment|post|submission) was removed\b(?!.*\?)"),
    ("removed", r"\A\W*(?:this has been )?removed(?: for| under| per|[:,]) (?:violating )?(?:comment )?rule"),
    ("a mod", r"\A(?:hi|hello)\b.{0,30}\s+i['’]m a mod(?:erator)? (?:in|of|at) /?r/"),
]
_COMPILED = [(phrase, re.compile(pattern, re.MULTILINE)) for phrase, pattern in _TEMPLATES]
_PHRASES = {phrase for phrase, _ in _TEMPLATES}
_QUOTATION = re.compile(r"^ {0,3}(?:>|&gt;).*|(?<!\S)[\"“][^\"“”\n]{0,300}+[\"”](?!\))", re.MULTILINE)


def is_bot(author: str | None, markdown: str) -> bool:
    """Whether a known name or the raw text gives away a bot or a moderator's stock notice."""
    name, lowered = (author or "").lower(), markdown.lower()
    if name in _KNOWN or name.endswith("-modteam"):
        return True
    if has_bot_like_name(author) and _FOOTER.search(_QUOTATION.sub("", lowered)):
        return True
    text = lowered.replace("^", "").replace("&#32;", " ").replace("&amp;#32;", " ")
    if not any(map(text.__contains__, _PHRASES)):
        return False
    # People quote a bot when they answer it.
    return any(phrase in text and pattern.search(_QUOTATION.sub("…", text)) for phrase, pattern in _COMPILED)


def has_bot_like_name(author: str | None) -> bool:
    """Many people have one too, so it is only a reason to look closer."""
    name = (author or "")[:100]
    lowered = name.lower()
    return ("bot" in lowered or "auto" in lowered) and bool(_BOT_LIKE_NAME.search(name))


def template_key(text: str) -> int | None:
    """A hash of the opening words in the high 32 bits, and of the closing words in the low 32."""
    words = _PATTERN_WORD.findall(text.lower())
    if len(words) < _PATTERN_WORDS:
        return None
    opening, closing = (
        crc32(" ".join(end).encode()) for end in (words[:_PATTERN_WORDS], words[-_PATTERN_WORDS:])
    )
    return opening << 32 | closing
