"""`discorpus parse`: annotate texts exactly as given."""

import json
import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from discorpus.pipelines.cli.app import app
from discorpus.pipelines.cli.options import DEVICE, PARSER
from discorpus.schemas.errors import DiscorpusError

if TYPE_CHECKING:
    from discorpus.schemas.annotation import Annotation


class Format(StrEnum):
    JSON = "json"
    TEXT = "text"
    RS3 = "rs3"
    DIS = "dis"
    RSD = "rsd"
    SVG = "svg"


class Labels(StrEnum):
    CLASSES = "classes"
    FINE = "fine"


@app.command()
def parse(
    files: Annotated[
        list[Path] | None,
        typer.Argument(
            help="A text file is one text; a .jsonl file has one 'text' a line. Default: standard input.",
        ),
    ] = None,
    output_format: Annotated[Format, typer.Option("--format", help="What to print.")] = Format.TEXT,
    labels: Annotated[
        Labels, typer.Option(help="The names on a tree's nodes. JSON has both.")
    ] = Labels.CLASSES,
    edus: Annotated[
        bool,
        typer.Option("--edus", help="Keep the input's EDUs: its lines, its 'edus' field or its segments."),
    ] = False,
    parser: Annotated[str, PARSER] = "default",
    tagger: Annotated[str, typer.Option(help="Tags for keyphrases: default, spacy or a model.")] = "default",
    device: Annotated[str, DEVICE] = "cpu",
    threads: Annotated[int, typer.Option(min=1, help="CPU threads for the model.")] = 1,
    workers: Annotated[
        int | None, typer.Option(min=1, help="Processes for many texts.", show_default="every core")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="Write a file for each text into this folder.")] = None,
) -> None:
    """Give each text its EDUs, RST tree, connectives and keyphrases, without cleaning it."""
    from tqdm import tqdm

    from discorpus.annotators.annotator import CHARACTERS_WORTH_A_WORKER, Annotator
    from discorpus.pipelines.cli.texts import in_batches, read_texts

    annotator = Annotator(parser, tagger, device, threads, workers)
    annotator.describe()  # A wrong model name fails before anyone is asked to type a text.
    # A GPU needs many texts at once; on a CPU smaller batches cost little and show results sooner.
    characters = 2 * CHARACTERS_WORTH_A_WORKER if device == "cpu" else 2_000_000
    batches = in_batches(read_texts(files or [Path("-")], edus), characters * annotator.most_workers)
    hidden = not sys.stderr.isatty() or (sys.stdout.isatty() and out is None)
    count = 0
    with tqdm(unit=" texts", delay=2, disable=hidden) as progress:
        for batch in batches:
            annotations = annotator.annotate(
                [each.text for each in batch], edus=[each.edus for each in batch]
            )
            for (name, *_), annotation in zip(batch, annotations, strict=True):
                content = render(annotation, output_format, labels).encode()
                if out:
                    save(content, out / f"{name}.{'txt' if output_format is Format.TEXT else output_format}")
                else:
                    sys.stdout.buffer.write(b"\n" + content if count and output_format != "json" else content)
                count += 1
            sys.stdout.buffer.flush()
            progress.update(len(batch))
    if out:
        print(f"Wrote {count:,} file{'' if count == 1 else 's'} to {out}", file=sys.stderr)
    elif count > 1 and output_format not in (Format.JSON, Format.TEXT):
        print(f"One {output_format} file holds one tree: --out DIR writes a file for each.", file=sys.stderr)


def render(annotation: Annotation, output_format: Format, labels: Labels) -> str:
    from discorpus.schemas.formats.files import WRITERS

    if output_format is Format.JSON:
        return json.dumps(annotation.to_dict()) + "\n"
    if labels is Labels.FINE:
        annotation = annotation.with_fine_labels()
    if output_format is Format.TEXT:
        return f"{annotation}\n"
    return WRITERS[output_format](annotation)


def save(content: bytes, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    # The file in the way could be the input itself, or a gold tree.
    if path.exists():
        raise DiscorpusError(f"{path} already exists. Choose an empty --out, and inputs with distinct names.")
    path.write_bytes(content)
