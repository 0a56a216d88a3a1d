"""`nearkin filter`."""

import io
import logging
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Annotated

from typer import Argument, Option

from ..errors import InputError
from ..formats.outputs import format_named_by, open_binary_output
from ..formats.text import DEFAULT_ENCODING
from ..storage.atomic import require_output_file
from . import options
from .align import languages_of
from .terminal import printable, progress

log = logging.getLogger(__name__)

_BINARY = (".xlsx", ".parquet")


def filter_(
    pairs: Annotated[Path, Argument(help="A table of pairs, aligned documents, TMX or XLIFF.")],
    model: options.TextModel = "LaBSE",
    output: Annotated[Path | None, Option("--output", "-o", help="The kept pairs. Default: standard output.")] = None,
    rejected: Annotated[Path | None, Option(help="The rejected pairs, each with its reason.")] = None,
    src_lang: options.SourceLanguage = None,
    tgt_lang: options.TargetLanguage = None,
    encoding: options.Encoding = DEFAULT_ENCODING,
    device: options.Device = None,
) -> None:
    """Keep the pairs that are sound translations. Both outputs have the input's format and columns.

    \b
    Example:
      nearkin filter pairs.tsv -o kept.tsv --rejected rejected.tsv
    """
    from ..formats.documents.sorting import PairFile

    file = PairFile(pairs, languages_of(src_lang, tgt_lang), encoding)
    own_format = format_named_by(pairs, ("tsv", "csv", "jsonl", "json", "parquet", "xlsx", "tmx", "xliff"), "txt")
    for path in (output, rejected):
        require_output_file(path, [pairs])
        format_named_by(path, [own_format, *(("tsv", "csv") if own_format == "txt" else ())], own_format)
    if output is None and file.suffix in _BINARY:
        raise InputError(f"A {file.suffix} file cannot go to standard output. Name one with -o.")
    if output and rejected and output.resolve() == rejected.resolve():
        raise InputError("-o and --rejected are the same file. Name two.")

    from ..alignment.checks import check_pairs
    from ..alignment.pair_rules import PairRules
    from ..encoders.text import TextEncoder

    encoder, counts = TextEncoder.load(model).for_inference(device), Counter[str | None]()
    with ExitStack() as stack:
        kept = stack.enter_context(open_binary_output(output) if output else _standard_output())
        others = stack.enter_context(open_binary_output(rejected)) if rejected else None
        advance = stack.enter_context(progress("Judging", None))
        for reason in file.sort(
            lambda entries, codes: check_pairs(encoder, entries, PairRules(codes), codes), kept, others
        ):
            counts[reason] += 1
            advance(1)
    log.info("Kept: %d", counts.pop(None, 0))
    for reason, count in counts.most_common():
        log.info("Rejected, %s: %d", reason, count)


@contextmanager
def _standard_output() -> Iterator[IO[bytes]]:
    if not sys.stdout.isatty():
        yield sys.stdout.buffer
        return
    held = io.BytesIO()  # users' text must not drive the terminal
    yield held
    sys.stdout.write(printable(held.getvalue().decode().replace("\r\n", "\n")))
