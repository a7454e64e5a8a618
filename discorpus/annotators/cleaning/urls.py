"""Bare addresses: `[url]` where a sentence needs one, and nothing where one stands alone."""

import re

URL = "[url]"

# A dash or an ellipsis joins an address to the sentence's next word.
_PATH = r"""(?:[^\s<>()\[\]"“”—….]|\.(?!\.\.[a-zA-Z][a-z']*+[,.!?]?(?!\S))|\([^\s<>()]*+\))++"""
# These put an account's name before their own, so that a profile's address has no path.
_SITE = re.compile(
    r"\.(?:(?:tumblr|wordpress|blogspot|substack|bandcamp)\.com|carrd\.co|bsky\.social|github\.io)"
)
_HOST = r"(?:[a-z0-9-]++\.){1,4}"
# Each alternative can start only once in a run of its own characters, which keeps the time linear.
_ADDRESS = re.compile(
    rf"""(?:https?://|(?:s?ftp|irc|git|ssh|steam|tg)://|(?<![\w.@-])www\.){_PATH}
    | (?<![\w.@/-])(?!(?:asp|vb|ado)\.net/|socket\.io/)(?:
        {_HOST}(?:com|org|net|edu|gov|io|ly|uk|gg|tv|fm|info|app|dev|xyz|ca|au|nz|de|fr|nl|ru|eu|social)\\?/
        # These endings are also words, as in "I did.it/they", so the host or the path must confirm them.
      | (?:youtu\.be|redd\.it|(?:t|m|wa|fb|line|paypal|cash|telegram|signal|about)\.me|linktr\.ee|goo\.gl
          |t\.co|vsco\.co|threema\.id|beacons\.ai|zoom\.us|forms\.gle|signal\.group|matrix\.to)\\?/
      | {_HOST}(?:be|it|me|us|co|to|in|is|ai|link)/(?=[a-z-]*+[\d/_@?=])
    ){_PATH}
    | (?<![\w.@/-])[a-z0-9-]++(?:{_SITE.pattern})(?![\w-])""",
    re.IGNORECASE | re.VERBOSE,
)
_SIGN_OF_ADDRESS = re.compile(r"\.[a-zA-Z]{2,6}\\?/|://")
_GAP = "\ufdd0"  # a noncharacter that marks where an address stood
_WRAPPED = re.compile(rf"[\[<] ?{_GAP} ?[\]>]")
_GAPS = rf"[(\"“]?{_GAP}(?:[ ,;|()-]{{1,4}}+{_GAP})*+ ?[)\"”]?"
# After a whole sentence, and before another or the end. The stops of "e.g." and "..." end no sentence.
_BETWEEN_SENTENCES = re.compile(
    rf"(?:^|(?<=[.!?])(?<!\.\.)(?<!\b[a-z]\.[a-z]\.)(?<!\b(?:eg|ie|cf|vs|ex)\.)|(?<=[.!?][)\"”]))"
    rf" ?{_GAPS}(?:[ .]*+$|\.?(?<! ) ?(?=[A-Z])|(?<= )(?=[A-Z]))"
)
_WORD = re.compile(r"[^\W_]")
_AWAITS_OBJECT = re.compile(r"\b(?:at|to|on|from|of|via|is|see|visit|and|or|like|as)$")


def replace_urls(line: str, previous: str = "") -> str:
    """Treat the addresses in a line. `previous` is the line above, whose sentence it may complete."""
    if "www." not in line and not ("/" in line and _SIGN_OF_ADDRESS.search(line)) and not _SITE.search(line):
        return line
    line, found = _ADDRESS.subn(_gap, line)
    if not found:
        return line
    line = _WRAPPED.sub(_GAP, line)
    if not _AWAITS_OBJECT.search(previous[-8:]):
        line = " ".join(_BETWEEN_SENTENCES.sub(" ", line).split()) if _WORD.search(line) else ""
    return line.replace(_GAP, URL)


def _gap(address: re.Match[str]) -> str:
    """The punctuation after an address belongs to the sentence."""
    return _GAP + address[0][len(address[0].rstrip(".,;:!?'’")) :]
