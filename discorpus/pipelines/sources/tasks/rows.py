"""The JSON Lines of ChangeMyView pairs, PAIR, DYPLOC and WritingPrompts, each known by its keys."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

from discorpus.pipelines.sources.formats.json_rows import JsonSource
from discorpus.pipelines.sources.ids import Row
from discorpus.pipelines.sources.normalise import Normaliser, Outcome
from discorpus.pipelines.sources.record import Item, ReadOptions
from discorpus.pipelines.sources.tasks.detokenise import detokenise
from discorpus.schemas.prompts import without_tags

_GAPS = (None, "<s>", "</s>", "<mask>", "<pad>")


class TaskRowsSource(JsonSource):
    def read(self, options: ReadOptions) -> Iterator[Item]:
        return TaskNormaliser.read(self.path, options, self.outcomes)


class TaskNormaliser(Normaliser):
    def outcomes(self, row: object, line: int, raw: bytes | str | None = None) -> list[Outcome]:
        try:
            return super().outcomes(_as_comment(row) if isinstance(row, dict) else row, line, raw)
        except ValueError as error:
            return [self.malformed(line, str(error), raw or repr(row))]


def _as_comment(row: Row) -> Row:
    """With the keys of a Reddit comment, and the plan's `phrases` and `claims`."""
    if "argument" in row:
        return row | {"body": row["argument"]}
    if "story" in row:
        prompt, story = _string(row, "prompt"), _string(row, "story")
        own: Row = {"title": without_tags(detokenise(prompt)), "body": detokenise(story)}
    elif "tgt" in row:
        own = {"title": _string(row, "prompt"), "body": _string(row, "tgt"), "phrases": _pair_phrases(row)}
    elif "reference_sentences" in row:
        own = _dyploc(row)
    else:
        return row
    # These ids need not be Reddit's, nor unique across files, and a repeated id would drop a pair.
    return row | own | {"id": None, "source_id": row.get("id")}


def _pair_phrases(row: Row) -> list[str]:
    """Each run of tokens in the template (Hua and Wang 2020); in a file without one, the set of phrases."""
    from tokenizers.decoders import ByteLevel

    if row.get("template") is None:
        phrases = _string(row, "kp_set_str").split("<s>")
    else:
        runs = groupby(_strings(row, "template"), lambda token: token in _GAPS)
        phrases = [ByteLevel().decode(list(tokens)) for is_gap, tokens in runs if not is_gap]
    return _distinct(phrases)


def _dyploc(row: Row) -> Row:
    """Hua et al. (2021) give each sentence its own concepts, entity and claims."""
    branches = row.get("branch_input") or []
    if not isinstance(branches, list) or not all(isinstance(each, dict | None) for each in branches):
        raise ValueError("branch_input is not a list of objects")

    def gathered(*keys: str) -> list[str]:
        return [
            text for branch in branches if branch for key in keys for text in _strings(branch, key) if text
        ]

    return {
        "body": " ".join(filter(None, _strings(row, "reference_sentences"))),
        "phrases": _distinct([name.replace("_", " ") for name in gathered("concepts", "target_entity")]),
        "claims": _distinct(gathered("claims")),
    }


def _string(row: Row, key: str) -> str:
    if not isinstance(row.get(key), str):
        raise ValueError(f"{key} is {'not a string' if key in row else 'missing'}")
    return row[key]


def _strings(row: Row, key: str) -> list[Any]:
    """A list of strings and nulls, or one of them."""
    values = row[key] if isinstance(row.get(key), list) else [row.get(key)]
    if not all(isinstance(value, str | None) for value in values):
        raise ValueError(f"{key} is not a list of strings")
    return values


def _distinct(texts: list[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, map(str.strip, texts))))
