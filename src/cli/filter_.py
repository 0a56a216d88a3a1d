"""`nearkin filter`."""

import io
import logging
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Annotated, Any

from typer import Argument, Option

from ..errors import InputError
from ..formats.outputs import format_named_by, is_open_already, open_binary_outputs
from ..formats.overwriting import require_free_outputs
from ..formats.text import DEFAULT_ENCODING
from ..storage.written import note_as_written
from . import options
from .align import languages_of
from .terminal import printable, progress

log = logging.getLogger(__name__)

_BINARY = (".xlsx", ".parquet")


def filter_(
    pairs: Annotated[Path, Argument(help="A table of pairs, aligned documents, TMX or XLIFF.")],
    model: options.TextModel = "LaBSE",
    output: Annotated[Path | None, Option("--output", "-o", help="The kept pairs. Default: standard output.")] = None,
    rejected: Annotated[
        Path | None, Option(help="The rejected pairs, each with its reason. Default: NAME.rejected beside the kept.")
    ] = None,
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
    derived = [] if rejected else [_file_for_the_rejected(pairs, output)]
    require_free_outputs([output, rejected], [pairs], derived)
    for path in (output, rejected):
        format_named_by(path, [own_format, *(("tsv", "csv") if own_format == "txt" else ())], own_format)
    if output is None and file.suffix in _BINARY:
        raise InputError(f"A {file.suffix} file cannot go to standard output. Name one with -o.")

    from ..alignment.checks import check_pairs
    from ..alignment.pair_rules import PairRules
    from ..encoders.text import TextEncoder

    encoder, rejected = TextEncoder.load(model).for_inference(device), rejected or derived[0]
    with ExitStack() as stack:
        others, *kept = stack.enter_context(open_binary_outputs([rejected, *([output] if output else [])]))
        advance = stack.enter_context(progress("Judging", None))

        def judge(entries: Iterable[tuple[Any, tuple[str, str]]], codes: tuple[str, str]) -> Iterator[Any]:
            for judged in check_pairs(encoder, entries, PairRules(codes), codes):
                yield judged
                advance(1)

        counts = file.sort(judge, kept[0] if kept else stack.enter_context(_standard_output()), others)
    log.info("Kept: %d", counts.pop(None, 0))
    for reason, count in counts.most_common():
        log.info("Rejected, %s: %d", reason, count)
    if counts:
        note_as_written(derived)
        log.info("The rejected pairs are in %s%s", rejected, ". --rejected names another file." if derived else "")
    elif derived:
        rejected.unlink()


def _file_for_the_rejected(pairs: Path, output: Path | None) -> Path:
    """Beside the kept pairs, or in the current folder if those go to no file."""
    is_a_file = output is not None and not is_open_already(output) and (output.is_file() or not output.exists())
    like = output if output and is_a_file else Path(pairs.name)
    ending = "".join(like.suffixes[-2 if like.suffix.lower() == ".gz" else -1 :])
    return like.with_name(f"{like.name.removesuffix(ending)}.rejected{ending}")


@contextmanager
def _standard_output() -> Iterator[IO[bytes]]:
    if not sys.stdout.isatty():
        yield sys.stdout.buffer
        return
    held = io.BytesIO()  # users' text must not drive the terminal
    yield held
    sys.stdout.write(printable(held.getvalue().decode().replace("\r\n", "\n")))
