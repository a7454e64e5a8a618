"""What a parser's folder holds, and the layout of its network's outputs."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from discorpus.annotators.tags import CONTENT_TAGS
from discorpus.schemas.atomic import write_text
from discorpus.schemas.errors import DiscorpusError, check_format
from discorpus.schemas.tree import LABELS

FORMAT_VERSION = 2

MODELS = Path(__file__).parent / "models"

CONFIG_FILE = "parser.json"
TOKENIZER_FILE = "tokenizer.json"
LEMMAS_FILE = "lemmas.json"
WEIGHTS_FILE = "weights.safetensors"
GRAPH_FILES = {"pieces": "pieces.onnx", "edus": "edus.onnx", "splits": "splits.onnx"}
CONNECTIVES_FILE = "connectives.json"
HEAD_FILES = {"labels": "labels.onnx", "anchors": "anchors.onnx", "links": "links.onnx"}
HEADS = (CONNECTIVES_FILE, *HEAD_FILES.values())
MODEL_FILES = (CONFIG_FILE, TOKENIZER_FILE, LEMMAS_FILE, WEIGHTS_FILE, *GRAPH_FILES.values(), *HEADS)
SCORES_FILE = "scores.json"
"""What the parser scored on its dev documents. It does not affect a parse."""

WORD_TAGS = ("", *CONTENT_TAGS)
OUTSIDE, BEGINS, CONTINUES = range(3)

# The columns of the word scores that each classifier takes.
EDU_START, SENTENCE_START, TAG, CHUNK, ENTITY = WORD_CLASSIFIERS = (
    slice(0, 2),
    slice(2, 4),
    slice(4, 9),
    slice(9, 12),
    slice(12, 15),
)
# The columns of a split's row, after its score.
NODE_LABELS, NODE_STATE = slice(1, 1 + len(LABELS)), slice(1 + len(LABELS), None)


@dataclass
class ParserConfig:
    base: str
    """The pretrained encoder's name."""
    encoder: dict[str, Any]
    """Its `transformers` configuration."""
    window: int
    """The most pieces that the encoder reads at once."""
    start_id: int
    end_id: int
    unknown_id: int
    lora_rank: int = 0
    """Above 0, the folder holds only an adapter over `base`."""
    attention_heads: int | None = None
    """How many each layer has kept, if the encoder was narrowed."""
    word_table_in: str | None = None
    """The file under `MODELS` in which the encoder's graph finds its word table, as external data."""
    has_tagger: bool = False
    calibration: list[float] = field(default_factory=list)
    """Logistic weights from a node's evidence to its confidence; empty until fitted."""
    format_version: int = FORMAT_VERSION

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = folder / CONFIG_FILE
        try:
            values = json.loads(path.read_bytes())
            check_format(path, values, FORMAT_VERSION)
            return cls(**values)
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise DiscorpusError(
                f"{folder} is not a parser: cannot read {CONFIG_FILE} ({error}). "
                "Give a folder written by `discorpus train parser`."
            ) from error

    def write(self, folder: Path) -> None:
        values = asdict(self) | {"format_version": FORMAT_VERSION}
        write_text(folder / CONFIG_FILE, json.dumps(values, indent=1) + "\n")
