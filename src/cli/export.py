"""`nearkin export`."""

import json
from itertools import islice
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from ..bounds import between, one_of, require
from ..errors import InputError
from ..extras import require_extra
from ..formats.text import DEFAULT_ENCODING, read_lines
from ..samples import SAMPLES
from ..storage.atomic import require_unused
from . import options
from .terminal import printable

FORMATS = ("sentence-transformers", "onnx", "onnx-int8")
_MOST_TEXTS = 2000


def export(
    context: Context,
    source: Annotated[str, Argument(help="A model's name or folder, a run, or a file in a run's checkpoints/.")],
    output: Annotated[Path, Option("--output", "-o", help="A new folder.")],
    kind: Annotated[str, Option("--format", help=f"One of {', '.join(FORMATS)}.")] = FORMATS[0],
    texts: Annotated[
        Path | None, Option(help="Texts to compare the vectors on, one a line. Default: bundled sentences.")
    ] = None,
    min_cosine: Annotated[
        float | None, Option(help="Keep no export with a lower cosine. Default: 0.8 for int8, and else 0.999.")
    ] = None,
    as_json: options.AsJson = False,
    encoding: options.Encoding = DEFAULT_ENCODING,
) -> None:
    """Write a text encoder for serving, and report how far its vectors moved.

    A checkpoint of any task becomes the folder that its run would ship. It needs its run's data,
    and for a task of your own, --config-dir.

    \b
    Example:
      nearkin export runs/first/final -o served --format onnx-int8
    """
    require("--format", kind, one_of(FORMATS))
    require("--min-cosine", min_cosine, between(-1, 1) | None)
    require_unused(output)
    if kind != FORMATS[0]:
        require_extra("onnx", f"--format {kind}")
    probes = _read_texts(texts, encoding)
    from ..config.exporting import export_model

    figures = export_model(source, output, kind, probes, context.args, min_cosine)
    if not figures:
        print("{}" if as_json else f"The model is in {printable(str(output))}")
        return
    if as_json:
        print(json.dumps({"format": kind, "texts": len(probes), **figures}))
        return
    print(
        f"On {len(probes):,} texts, the cosine between a vector and its export is {figures['mean_cosine']:.6f} on "
        f"average and at least {figures['lowest_cosine']:.6f}. No entry moved by more than "
        f"{figures['largest_difference']:.1e}, and {figures['same_neighbour']:.1%} of the texts keep their nearest "
        f"neighbour.\nThe model is in {printable(str(output))}"
    )


def _read_texts(file: Path | None, encoding: str) -> list[str]:
    if file is None:
        rows = islice(read_lines(SAMPLES / "dev_pairs.tsv"), 1, None)
        return list(dict.fromkeys(text for row in rows for text in row.split("\t")))
    lines = (line.strip() for line in read_lines(file, encoding))
    texts = list(dict.fromkeys(islice(filter(None, lines), _MOST_TEXTS)))
    if len(texts) < 2:
        raise InputError(f"{file} holds fewer than two different texts. Give one on each line.")
    return texts
