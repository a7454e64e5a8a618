"""Masks for the names and addresses by which a stranger could reach a person."""

import re

from discorpus.annotators.cleaning.numbers import mask_numbers

MASK = re.compile(r"\[(?:user|email|phone|ip|card|ssn|url)\]")

# Each pattern can start only once in a run of its own characters, or is bounded, so the time is linear.
_PROVIDER = r"(?:g|hot|proton|fast|google)mail"
_EMAIL = re.compile(r"(?<![\w.+-])@?[\w.+-]++@(?:[\w-]++\.){1,8}[^\W\d_]{2,}")
_DOT = r"(?:\s?[\[({<]\s?(?:dot|\.)\s?[\])}>]\s?|\s-?dot-?\s)"
_SPELT_EMAIL = re.compile(
    rf"""(?<![\w.+-])(?P<name>[\w.+-]{{1,64}}+(?:{_DOT}[\w+-]{{1,64}}+){{0,3}})
    (?:\s?[\[({{<]\s?(?:at|@)\s?[\])}}>]\s?|@|\s-at-\s|(?P<plain>\sat\s|\s@\s?|@\s))
    (?P<host>
        (?:[\w-]{{1,64}}+(?:{_DOT}|\.|\s\.\s)){{1,4}}
        (?:com|org|net|edu|gov|info|io|co|uk|ca|au|nz|ie|de|fr|nl|es|se|pl|br|ru|eu|ch|me|us|in|it)
      | {_PROVIDER}
    )\b""",
    re.IGNORECASE | re.VERBOSE,
)
_SIGN_OF_SPELT_EMAIL = re.compile(
    r"at(?<=[ \[({<-]at)(?: ?[\])}>]|-? (?:[\w-]{1,64}+(?:\.\w| \. | ?\W ?dot)|\w{1,6}mail))"
)
_HYPHENATED_EMAIL = re.compile(
    r"(?<![\w.+-])[\w.+-]{1,64}?[_-]at[_-]\w{1,40}[_-]dot[_-][\w-]++", re.IGNORECASE
)
_MAIL_HOST = re.compile(rf"\bdot\b|[\[({{<]|{_PROVIDER}|^(?:yahoo|outlook|icloud|aol)\W", re.IGNORECASE)
_MAIL_CUE = re.compile(r"mail|contact|reach|write to|message", re.IGNORECASE)
# What stands before an ordinary "at", as in "look at example dot com".
_ORDINARY_WORD = re.compile(
    r"me|us|it|him|her|them|you|is|are|was|be|am|i|one|up|out|over|in|on|or|and|here|there|now|online|more"
    r"|(?:look|work|job|account|address|e?-?mail|site|page|article|post|shop|ad|guy|folk|server|list|start)s?"
    r"|found|available|free|sale|people|bought|sold|this|that|\w{3,}(?:ed|ing|ly)|[\d.]+",
    re.IGNORECASE,
)

_ACCOUNT = r"(?:\\?[_-]|[A-Za-z0-9]){3,}+"
_USER = re.compile(
    rf"(?<![\w/\\])(?:\\?/)?(?:[uU]\\?/|(?<=/)[uU]ser\\?/|r\\?/u\\?_){_ACCOUNT}|(?<=\w)/u/{_ACCOUNT}"
)
_PROFILE_HOST = r"(?:instagram|twitter|x|tiktok|facebook|snapchat|venmo|youtube)\.com|twitch\.tv|t\.me"
_PROFILE_LINK = re.compile(
    rf"\[@?(?:/?u/)?((?:\\?[\w.-]){{3,30}}+)\] ?\((?:https?://)?(?:\w{{1,4}}\.)?"
    rf"(?:(?:reddit\.com)?/u(?:ser)?|{_PROFILE_HOST})/@?((?:\\?[\w.-]){{3,30}}+)/?(?:\?[^\s()]{{0,200}}+)?\)",
    re.IGNORECASE,
)
_NOT_HANDLE = (
    r"home|work|school|night|noon|midnight|least|all|everyone|here|the|you|me|op|mods?|ss\w{0,5}|hole"
    r"|media|import|override|param|return|property|echo|see|gmail|hotmail|yahoo"
)
_HANDLE = re.compile(
    rf"@(?<![\w@#$%&*¤\]]@)(?!(?:{_NOT_HANDLE})(?!\.?\w)|[\w.-]{{1,40}}\.(?:com|org|net|edu|gov)\b)"
    r"(?=[a-z_]|\d++(?!(?:[kmg]?hz|[kmg]?bps|fps|rpm|mph|psi|lbs|[ap]m\w*|ish|mins?)\b)[a-z_]{3})"
    r"(?:\\?\w){2,40}+(?:[.-]\w{1,30}+){0,4}+(?![@#$%&*])",
    re.IGNORECASE,
)
_TAGGED = re.compile(
    r"(?<![\w.&-])(?!(?:issue|bug|pr|ticket|order|case|item|no|ref|id|part|model|invoice|room|unit|apt|post"
    r"|comic|xkcd|episode|number|error|build|serial|sku|flight|rule|box|store)s?#)"
    r"(?!(?-i:[A-Z][a-z]++)#20[0-3]\d\b)(?=[\d._-]*+[^\W\d])\w[\w.-]{1,31}+#\d{4,5}(?![\w#]|[.,-]\d)",
    re.IGNORECASE,
)
_SERVICES = ("snap", "insta", "discord", "telegram", "kik", "skype", "venmo", "psn", "gamertag", "tiktok")
# Only a digit, a stop or an underscore tells "my Skype is jane_92" from "my Skype is broken".
_ANNOUNCED_HANDLE = re.compile(
    rf"(\b(?:{'|'.join(_SERVICES)})(?:chat|gram)?(?: (?:name|username|handle|id|tag))?(?: is:? |: ?))"
    r"(?=[a-z]{2,30}+(?:[\d_]|\.(?!(?:com|org|net|exe)\b)(?-i:[a-z\d])))\w{2,32}+(?:\.\w{1,30}+)?",
    re.IGNORECASE,
)


def name_profiles(markdown: str) -> str:
    """Turn a link that shows the name of the profile it leads to into a `u/` name, which `mask` will find."""
    return _PROFILE_LINK.sub(_as_user, markdown) if "](" in markdown or "] (" in markdown else markdown


def mask(line: str) -> str:
    """Put a mask, such as `[email]` or `[user]`, in place of each contact."""
    lowered = line.lower()
    if "@" in line:
        line = _EMAIL.sub("[email]", line)
    if "@" in line or _SIGN_OF_SPELT_EMAIL.search(lowered):
        line = _HANDLE.sub("[user]", _SPELT_EMAIL.sub(_spelt_email, line))
    if "dot" in lowered:
        line = _HYPHENATED_EMAIL.sub("[email]", line)
    if "/" in line and ("u/" in lowered or "/u" in lowered or "u\\/" in lowered):
        line = _USER.sub("[user]", line)
    if "#" in line:
        line = _TAGGED.sub("[user]", line)
    if (" is" in line or ":" in line) and any(map(lowered.__contains__, _SERVICES)):
        line = _ANNOUNCED_HANDLE.sub(r"\1[user]", line)
    return mask_numbers(line)


def _as_user(link: re.Match[str]) -> str:
    shown, account = (name.replace("\\", "").lower() for name in link.groups())
    return "u/name" if shown == account else link[0]


def _spelt_email(match: re.Match[str]) -> str:
    if not match["plain"]:
        return "[email]"
    announced = _MAIL_CUE.search(match.string[max(0, match.start() - 30) : match.start()])
    is_address = _MAIL_HOST.search(match["host"]) or (announced and not match["name"].isalpha())
    is_address = is_address or (announced and "@" in match["plain"])
    return "[email]" if is_address and not _ORDINARY_WORD.fullmatch(match["name"]) else match[0]
