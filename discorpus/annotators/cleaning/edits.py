"""The "Edit:" notes that authors add to a post. Most carry on the argument; some are mere asides."""

import re

_ORDINAL = r"\d(?:st|nd|rd|th)|second|third|final|last|another|ninja|quick|late|obligatory|edit"
_NUMBER = r" ?#?\d{1,2}| (?:two|three|i{1,3}|iv|again|to add)|/update"
_LABEL = rf"(?i:(?:(?:{_ORDINAL}) ?)?edit(?:ed|s)?(?:{_NUMBER})?)"
_AFTER_LABEL = r" ?(?:[:;.,\])*–—]|//|-(?!\w\w)|$)|(?= (?:for|I|[A-Z][a-z]+)\b)|(?<=\d) "
# "ETA" is "edited to add", unless a time follows.
_ETA = (
    r"ETA\d? ?:(?! ?(?i:[~<]?\d|(?:about|around|in|a|an|one|two|three|few|next|early|late|mid) (?:\w+ )?"
    r"(?:\d|min|hour|day|week|month|year)|soon|to(?:day|night|morrow)|tb[ad]|unknown|never|\w+day\b))"
)
_NOTE = re.compile(
    rf"^[^\w\n]{{0,3}}(?:{_LABEL}(?:{_AFTER_LABEL})|{_ETA}|EDIT\b)"
    rf"|(?<= )(?:(?<=[.!?)\"”] )[(\[*]?(?:{_LABEL} ?:|{_ETA})|[(\[]{_LABEL} ?:|EDIT\d? ?:)",
    re.MULTILINE,
)

_LONGEST_ASIDE = 200  # characters
_WORD = re.compile(r"\w+(?:'\w+)?")
_CLAUSE_END = re.compile(r"[.,;:!()–—]| -|\n")
# A clause about one of these may have one word of any kind, such as a name, unless that word takes a side.
_SURE_TOPIC = re.compile(r"\b(?:thank|thx|typo|(?:mis)?spell|gramm|format|punctuation|autocorrect)")
_TAKES_A_SIDE = re.compile(r"not?|never|\w+n't|but|wrong|right|true|false|view|mind|\w*agree|work\w*|solved")
_INABILITY = re.compile(r"\b(?:can'?t|cannot|suck at) (?=spell|format|gramm)")
_SURPRISE = re.compile(
    r"\b(?:did ?n[o']?t|was ?n[o']?t|never) expect(?:ed|ing)?|\b(?:blew|blow|blown) up|front ?page"
)
# An aside names one of these topics, and is otherwise made of fillers. Keeping an aside does little harm and
# losing an argument does much, so the lists leave out all that could state a view.
_TOPICS = """
    thanks thank thx ty typo typos spelling spellings spelled spelt misspelled misspelling spell sp grammar
    grammer grammatical punctuation capitalization capitalisation format formatting formating formatted
    wording phrasing reworded rephrased word words letter letters clarity readability autocorrect apostrophe
    comma commas paragraph paragraphs sentence sentences spacing link links gold silver platinum award awards
    upvotes inbox surprise tldr
"""
_FILLERS = """
    a an the some few couple bunch lot lots of many much more most all every each and or for to in on up out
    with so very really also too again just that this these those my me i i'm i've it it's its you your you're
    y'all is are was were be been have has had am as
    fix fixed fixes fixing correct corrected correcting correction corrections add added adding removed
    changed changes edited edit edits cleaned updated forgot missed missing accidentally accidently dropped
    minor small little slight quick extra broken bad stupid dumb error errors mistake mistakes check hard
    issue issues fail failed post text wall user obligatory ah
    line breaks structure stuff things etc mobile phone sorry apologies oops whoops damn
    wow woah whoa holy crap shit cow oh omg lol haha ok okay well rip p d
    everyone everybody guys gals folks people reddit stranger strangers anonymous whoever who kind kindly
    great good awesome amazing wonderful helpful thoughtful interesting nice big huge first
    response responses replies reply answers answer comments advice help support input feedback suggestions
    tips discussion love kindness encouragement insight insights attention responded replied commented
    responding replying reading sharing pointing catching heads appreciate appreciated
"""
_TOPIC_WORDS = frozenset(_TOPICS.split())
_ASIDE_WORDS = _TOPIC_WORDS | frozenset(_FILLERS.split())
# With a verb "to be", as in "the answer is gold", the same words can make a claim.
_CLAIM = re.compile(
    r"\b(?:is|are|was|were|it's) (?!(?:so |very |really )?"
    r"(?:hard|fixed|great|awesome|amazing|helpful|kind|appreciated)\b)"
)


def has_note(paragraph: str) -> bool:
    return ("dit" in paragraph or "DIT" in paragraph or "ETA" in paragraph) and bool(_NOTE.search(paragraph))


def split_at_asides(paragraph: str, is_last: bool) -> list[str]:
    """The pieces of a paragraph between its asides, which may be empty."""
    notes = list(_NOTE.finditer(paragraph))
    pieces, start = [], 0
    for note, end in zip(notes, [*(note.start() for note in notes[1:]), len(paragraph)], strict=True):
        remark = paragraph[note.end() : end]
        # A bare label introduces the next paragraph, if there is one.
        if is_aside(remark) or (is_last and not _WORD.search(remark)):
            pieces.append(paragraph[start : note.start()])
            start = end
    return [*pieces, paragraph[start:]]


def is_bare_label(paragraph: str) -> bool:
    return bool(_NOTE.fullmatch(paragraph))


def is_aside(remark: str) -> bool:
    """Whether it only gives thanks, or says that spelling or layout was mended."""
    if len(remark) > _LONGEST_ASIDE or remark.rstrip().endswith(":") or "?" in remark:
        return False
    remark = remark.lower().replace("’", "'").replace("tl;dr", "tldr")
    remark = _SURPRISE.sub("surprise", _INABILITY.sub("", remark))
    if _TOPIC_WORDS.isdisjoint(_WORD.findall(remark)) or _CLAIM.search(remark):
        return False
    return all(map(_says_nothing, _CLAUSE_END.split(remark)))


def _says_nothing(clause: str) -> bool:
    others = [word for word in _WORD.findall(clause) if word not in _ASIDE_WORDS]
    if len(others) == 1 and _SURE_TOPIC.search(clause):
        return not _TAKES_A_SIDE.fullmatch(others[0])
    return not others
