"""The form that every metric's result takes."""

import math
import statistics
from collections.abc import Mapping, Sequence
from typing import Any

Result = dict[str, Any]
"""`scores` by name, the number of `texts` and the `settings`; or else `not_computed`, with the reason."""


class NotComputed(Exception):
    """The message says what is missing, and how to supply it."""


def means(values: Mapping[str, Sequence[float]], settings: Mapping[str, Any]) -> Result:
    """The mean of each list of per-text values, with its standard error."""
    return {
        "scores": {name: statistics.fmean(each) for name, each in values.items()},
        "standard_errors": {
            name: statistics.stdev(each) / math.sqrt(len(each))
            for name, each in values.items()
            if len(each) > 1
        },
        "texts": max(map(len, values.values())),
        "settings": dict(settings),
    }
