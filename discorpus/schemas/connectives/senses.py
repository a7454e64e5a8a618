"""PDTB-3 senses, such as `Contingency.Cause.Reason`."""

import re

CLASSES = ("Comparison", "Contingency", "Expansion", "Temporal")
# Corpora differ in these spellings; we keep the PDTB's.
_SPELLINGS = {"+belief": "+Belief", "+speechact": "+SpeechAct", "-as-except": "-as-excpt"}
_MISSPELT = re.compile("|".join(map(re.escape, _SPELLINGS)), re.IGNORECASE)


def standard_sense(sense: str) -> str:
    return _MISSPELT.sub(lambda found: _SPELLINGS[found[0].lower()], sense.strip())


def at_depth(sense: str, depth: int) -> str:
    return ".".join(sense.split(".")[:depth])
