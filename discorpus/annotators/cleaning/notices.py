"""What Reddit, or a tool that wipes an account, writes in the place of an author's words."""

import re

from discorpus.annotators.cleaning.characters import unescape_dump

_INSERTED = re.compile(
    r"""\[View[ ]Poll\]\([^()\s]{0,200}+\) | ^View[ ]Poll[ \r]*+$
    | [*_]?Processing[ ](?:img|gif|video)[ ](?:\w{1,30}+(?:\\?\.\\?\.\\?\.|…))[*_]?
    | This[ ]post[ ]contains[ ]content[ ]not[ ]supported[ ]on[ ]old[ ]Reddit\.?
      (?:\s{0,4}+\[?Click[ ]here[ ]to[ ]view[ ]the[ ]full[ ]post(?:\]\([^()\s]{0,300}+\))?\.?)?""",
    re.MULTILINE | re.VERBOSE,
)

# The rest is for lower-case text, without Markdown's marks and links' addresses.
_LONGEST_NOTICE = 3000
_SIGNS = ("delet", "remov", "overwrit", "edited", "redact", "unavail", "wiped", "scrubbed", "erased")
# In the protest of 2023, thousands of accounts put this newspaper article in the place of all they wrote.
_ARTICLE = "Reddit has long been a hot spot for conversation on the internet. About 57 million people"
_MARKUP = re.compile(r"(?<=\])\([^()\s]{0,300}+\)|[\\*_^~`#]")
_OTHERS_WORDS = re.compile(r"^ {0,3}>.*|[\"“][^\"“”\n]{0,300}+[\"”]", re.MULTILINE)
_GONE = r"(?:deleted|removed|redacted|overwritten|wiped|scrubbed|erased)"
_THING = r"(?:comment|post|content|submission|message|text)"
_THIS_WAS = (
    rf"(?:(?:(?:the\s(?:original\s)?(?:content|text)\sof\s)?this|(?:the\s)?original)\s)?{_THING}\s"
    r"(?:(?:has\sbeen|was|is)\s)?(?:\w+ly\s|mass\s|self-)?"
)
_PLACEHOLDER = re.compile(
    rf"""\[\s?(?:{_THIS_WAS})?(?:{_GONE}|unavailable)
        (?:(?:\s(?:by|in|to|due|for|on|at|because)|[.:,])\s(?:[^\[\]]|\[[^\[\]]*+\]){{0,400}}+)?\.?\s?\]\.?
    | \[?deleted\]?[\s\d.>]{{0,40}}+\[?what\sis\sthis\?\]?
    | (?:sorry,\s)?{_THIS_WAS}{_GONE}\sby\s
        (?:(?:the\s|a\s)?(?:user|author|moderators?)(?:\sof\sr/\w+)?|reddit(?:['’]s\s[\w ]{{1,30}})?
          |the\sperson\swho\soriginally\sposted\sit)\.?""",
    re.VERBOSE,
)
_TOOL_SIGNATURE = re.compile(
    r"overwritten by (?:an|this) \[?open source script|mass (?:deleted and anonymized|edited) with"
    r"|this (?:content|comment) has been overwritten|deleting in protest of reddit"
    rf"|this {_THING} (?:was|has been) (?:{_GONE}|edited|archived) (?:with|using|via|by) "
    r"(?:an automated script|\[?(?:power ?delete ?suite|shreddit|redact\b|ereddicator))"
    r"|this user has (?:edited|deleted) all (?:of )?their (?:comments|posts|content) in protest"
)
# It opens by saying that this very text is gone, and soon names a protest or a tool.
_OVERWRITE = re.compile(
    rf"\W{{0,4}}(?:edit\W{{1,3}})?(?:{_THIS_WAS}(?:{_GONE}|edited|replaced)"
    rf"|(?:{_GONE}|edited)(?:/\w+)? (?=(?:in|to|due to|because of|with|by|using|via|as a|for)\b)"
    rf"|i(?:['’]ve| have| am|['’]m)? (?:{_GONE}|edited|deleting|removing) (?:this {_THING}"
    r"|(?:all )?(?:of )?my (?:reddit )?(?:content|comments|posts)(?: and \w+)?(?= (?:in|to) protest)))"
    r"[^?]{0,250}?(?:\b(?:in|to|as a) protest\b|\bapi (?:chang|pric|polic)|spez"
    r"|(?:third|3rd).party (?:app|dev)"
    r"|power ?delete ?suite|shreddit|\bredact\b|redust|ereddicator|nuke reddit|\blemmy\b|\bkbin\b"
    r"|(?:protect|for) (?:\S{1,20}+ ){0,2}privacy|\b(?:ai|llm) (?:train|scrap))"
)


def without_notices(markdown: str) -> str:
    """Take out the lines that Reddit adds to a post, such as "View Poll"."""
    if "View Poll" in markdown or "Processing " in markdown or "on old Reddit" in markdown:
        return _INSERTED.sub("", markdown)
    return markdown


def is_removed(markdown: str) -> bool:
    """Whether the raw text is what deletion, removal or an overwriting tool left behind."""
    if markdown in ("[deleted]", "[removed]") or markdown.startswith(_ARTICLE):
        return True
    if len(markdown) > _LONGEST_NOTICE or not any(map(markdown.lower().__contains__, _SIGNS)):
        return False
    text = _MARKUP.sub("", without_notices(unescape_dump(markdown)).lower()).replace("&x200b;", "").strip()
    if _PLACEHOLDER.fullmatch(text):
        return True
    own = _OTHERS_WORDS.sub("…" * 5, text)
    return bool(_OVERWRITE.match(own) or _TOOL_SIGNATURE.search(own))
