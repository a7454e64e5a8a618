"""Masks for phone, card and social security numbers and IP addresses, which other numbers resemble."""

import ipaddress
import re

_DASHES = str.maketrans("‐‑‒–—−", "------")
_SIGN_OF_NUMBER = re.compile(
    r"[0-9](?:(?:[ .()/‐-—−-]{0,3}+\d){6}|\d{0,2}+(?:\.\d{1,3}+){3}|[\da-fA-F]{0,3}+:[\da-fA-F]{0,4}+:)"
)
_START, _END = r"(?=[+(0-9])(?<![\w$€£¥#+/-])(?<!\d[.,])", r"(?:x\d{1,5})?(?![\w%]|[.,/-]\d)"
_SEPARATOR = r"(?:\s?[/-]\s?|[\s.])"
_NUMBER = re.compile(
    rf"""{_START}(?:
        (?P<card>\d{{4}}(?:(?:[\s-]\d{{4}}){{3}}|[\s-]\d{{6}}[\s-]\d{{4,5}})|[2-6]\d{{12,18}})
      | (?P<ssn>\d{{3}}-\d\d-\d{{4}}|(?<!\d\s)\d{{3}}\s\d\d\s(?!19|20|\d\d00)\d{{4}}(?!\s\d))
      | (?P<ip>\d{{1,3}}(?:\.\d{{1,3}}){{3}}(?P<port>:\d{{2,5}}|/\d\d?)?)
      | (?P<phone>
            (?:\+?1[\s.-]?)?\(\d{{3}}\){_SEPARATOR}?\d{{3}}{_SEPARATOR}?\d{{4}}   # North America
          | \(?\+?1[\s.-]\d{{3}}\)?{_SEPARATOR}\d{{3}}{_SEPARATOR}\d{{4}}
          | 18(?:00|33|44|55|66|77|88)[2-9]\d{{6}}(?<!0000)
          | 0(?:0[1-9]\d\s?\d|[1-9])\d{{8,9}}                                     # no amount starts with 0
          | \+(?![\d\s.]{{1,12}}000[\s.]000)\d(?:[\s.()/-]{{0,3}}\d){{8,14}}      # with a country code
          | \(?0[1-9]\d{{0,3}}\)?[\s-]\d{{3,4}}[\s-]?\d{{3,4}}                    # with a trunk prefix
          | 0[1-9]\d{{1,3}}\s?/\s?\d(?:[\s-]?\d){{5,8}}
          | (?<!\d\s)0[1-9](?P<stop>[\s.])\d\d(?:(?P=stop)\d\d){{3}}(?!\s\d)      # in pairs
        )
      | (?P<triple>1?\d{{3}}{_SEPARATOR}\d{{3}}{_SEPARATOR}\d{{4}})
      | (?P<local>\d{{3}}[\s.-]\d{{4}}|\d{{10,12}}|\d{{3,5}}[\s-]\d{{5,7}})
      | (?P<nine>\d{{3}}[\s.]?\d\d[\s.]?\d{{4}})
    ){_END}""",
    re.VERBOSE,
)
_IPV6 = re.compile(r"(?<![\w:])(?=(?::{0,2}[\da-f]{1,4}\b){3})[\da-f:]{6,38}[\da-f](?![\w:])", re.IGNORECASE)

# The words before a number, which settle what its digits leave open.
_CUE_CHARACTERS = 40
_PHONE_CUE = re.compile(
    r"\b(?:(?:call|text|ring|dial|reach|contact|whatsapp)s?(?: me| us| him| her| them)?(?: now)?"
    r"(?: at| on| from)?|phone|tel|fax|mobile|cell"
    r"|(?:phone|cell|mobile|my|his|her) (?:number|#))(?: is)?[:. ]{1,3}$"
)
_CARD_CUE = re.compile(r"\b(?:card|visa|mastercard|amex|cc)\b")
_SSN_CUE = re.compile(r"\b(?:ssn|ss ?#|social(?: security)?(?: number| no| ?#| is))\W*(?:is |was )?$")
_IP_CUE = re.compile(r"\b(?:ip(?:v4|s)?|address|server|dns|ping|host|router|gateway|ssh|proxy|connect\w*)\b")
_SERIAL_CUE = re.compile(
    r"(?:\b(?:v|ver|versions?|build|patch|release|firmware|drivers?|kernel|(?:updat|upgrad)\w+(?: to)?"
    r"|chrom(?:e|ium)|firefox|edge|windows|android|ios|case(?: no)?"
    r"|(?:sub)?sections?|sec|clause|chapter|paragraph|para|article|rule|table|figure|isbn|part|ec)|§)"
    r"(?: is| number)?[.: ]{0,3}$"
)


def mask_numbers(line: str) -> str:
    if not _SIGN_OF_NUMBER.search(line):
        return line
    pieces, end = [], 0
    for number in _NUMBER.finditer(line.translate(_DASHES)):
        before = line[max(0, number.start() - _CUE_CHARACTERS) : number.start()].lower()
        if not _SERIAL_CUE.search(before) and (kind := _kind(number, before)):
            pieces += [line[end : number.start()], f"[{kind}]"]
            end = number.end()
    line = "".join([*pieces, line[end:]])
    return _IPV6.sub(lambda found: "[ip]" if _is_ip(found[0]) else found[0], line) if ":" in line else line


def _kind(number: re.Match[str], before: str) -> str | None:
    groups = re.findall(r"\d+", number[0])
    match number.lastgroup:
        case "card":
            is_card = _is_card("".join(groups)) or (len(groups) > 1 and _CARD_CUE.search(before))
            return "card" if is_card else None
        case "ip":
            # Versions and section numbers start low. Addresses seldom do, but for private ones.
            first, second, third = map(int, groups[:3])
            likely = (
                first > 20 or min(second, third) > 20 or (first == 10 and second in (0, 1, 10) and third < 3)
            )
            confirmed = likely or number["port"] or _IP_CUE.search(before)
            return "ip" if confirmed and _is_ip(".".join(groups[:4])) else None
        case "triple":
            is_series = any(all(int(group) % step == 0 for group in groups) for step in (10, 25, 64))
            return "phone" if not is_series or groups[0] == "800" or _PHONE_CUE.search(before) else None
        case "local":
            return "phone" if _PHONE_CUE.search(before) else None
        case "nine":
            return "ssn" if _SSN_CUE.search(before) else None
    return number.lastgroup


def _is_card(digits: str) -> bool:
    """Whether it starts as the card networks' numbers do, is no round amount, and passes Luhn's check."""
    total = sum(sum(divmod(int(digit) * (1 + place % 2), 10)) for place, digit in enumerate(digits[::-1]))
    return "22" <= digits[:2] <= "69" and not digits.endswith("000") and total % 10 == 0


def _is_ip(address: str) -> bool:
    try:
        ipaddress.ip_address(address)
    except ValueError:
        return False
    return True
