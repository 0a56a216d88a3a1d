"""`mine`, `convert` and `filter`."""

import io
import logging
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Annotated, Any

from typer import Argument, Option

from ..bounds import Share, require
from ..errors import InputError
from ..formats.outputs import format_named_by, is_open_already, open_binary_outputs
from ..formats.overwriting import require_free_outputs
from ..formats.paths import format_suffix
from ..formats.text import printable
from ..storage.parts import note_as_written
from . import options
from .terminal import progress

log = logging.getLogger(__name__)

_BINARY = (".xlsx", ".parquet")


def mine(
    source: Annotated[Path, Argument(help="Sentences, one a line, in any order.")],
    target: Annotated[Path, Argument(help="Sentences of the other language.")],
    sides: options.Sides,
    output: options.CorpusOutput,
    model: options.TextModel = "LaBSE",
    min_score: Annotated[float, Option(help="Keep the pairs that are at least this likely to be translations.")] = 0.5,
    cache: Annotated[Path | None, Option(help="Where vectors are kept. Default: nearkin/vectors in ~/.cache.")] = None,
    device: options.Device = None,
) -> None:
    """Find the translations in two unordered collections. A run that was killed goes on from its cached vectors.

    \b
    Example:
      nearkin mine news.ar.txt news.en.txt --src-lang ar --tgt-lang en -o pairs.tsv
    """
    require("--min-score", min_score, Share)
    if folders := [path for path in (source, target) if path.is_dir()]:
        raise InputError(f"{folders[0]} is a folder. Give a file of sentences for each language.")
    inputs = sides.find(source, target)
    document = inputs.read(inputs.pairs[0])
    output.choose("tsv", inputs.files, document.languages)
    from ..corpus.mining import mine_document
    from ..encoders.text import load_encoder

    encoder = load_encoder(model).for_inference(device)
    with progress("Encoding", len(document.source) + len(document.target)) as advance:
        mined = mine_document(encoder, document, cache, min_score, advance)
    output.write([mined])
    log.info("Pairs: %d", len(mined.links or []))


def convert(
    aligned: Annotated[
        Path, Argument(help="A corpus in a file, the --out-dir of align, or one of two parallel texts.")
    ],
    target: Annotated[Path | None, Argument(help="The other parallel text.")] = None,
    *,
    languages: options.Languages,
    output: options.CorpusOutput,
) -> None:
    """Write a finished corpus in another format. Nothing is aligned again.

    \b
    Examples:
      nearkin convert corrected.jsonl -o memory.tmx
      nearkin convert aligned/ -o corpus.parquet    (also writes aligned/yield.csv)
      nearkin convert memory.tmx -o corpus.txt    (writes corpus.ar.txt and corpus.en.txt)
    """
    from ..corpus.folder import CorpusFolder
    from ..corpus.joining import Joined
    from ..formats.documents.converting import name_losses, named_alike
    from ..formats.documents.corpus import read_corpus

    documents: Sequence[Any]
    joined = None
    if aligned.is_dir() and target is None:
        joined = Joined(CorpusFolder(aligned), output.output)
        with progress("Reading", len(joined.files)) as advance:
            documents = joined.read(languages.codes, languages.encoding, advance)
    else:
        documents = read_corpus(aligned, target, languages.codes, languages.encoding)
    usual = "text" if output.output and format_suffix(output.output) == ".txt" else "tsv"
    inputs = joined.files if joined else [aligned, *filter(None, [target])]
    chosen = output.choose(usual, inputs, languages.codes or documents[0].languages)
    if chosen in ("tsv", "csv", "xlsx", "parquet", "text"):
        documents = named_alike(documents, languages.codes)
    name_losses(documents, chosen)
    output.write(documents)
    log.info("Links: %d", sum(len(each.links or []) for each in documents))
    if joined:
        joined.conclude()


def filter_(
    pairs: Annotated[Path, Argument(help="A table of pairs, aligned documents, TMX or XLIFF.")],
    languages: options.Languages,
    model: options.TextModel = "LaBSE",
    output: Annotated[Path | None, Option("--output", "-o", help="The kept pairs. Default: standard output.")] = None,
    rejected: Annotated[
        Path | None, Option(help="The rejected pairs, each with its reason. Default: NAME.rejected beside the kept.")
    ] = None,
    device: options.Device = None,
) -> None:
    """Keep the pairs that are sound translations. Both outputs have the input's format and columns.

    \b
    Example:
      nearkin filter pairs.tsv -o kept.tsv --rejected rejected.tsv
    """
    from ..formats.documents.sorting import PairFile

    file = PairFile(pairs, languages.codes, languages.encoding)
    own_format = format_named_by(pairs, ("tsv", "csv", "jsonl", "json", "parquet", "xlsx", "tmx", "xliff"), "txt")
    derived = [] if rejected else [_file_for_the_rejected(pairs, output)]
    require_free_outputs([output, rejected], [pairs], derived)
    for path in (output, rejected):
        format_named_by(path, [own_format, *(("tsv", "csv") if own_format == "txt" else ())], own_format)
    if output is None and file.suffix in _BINARY:
        raise InputError(f"A {file.suffix} file cannot go to standard output. Name one with -o.")

    from ..corpus import PairFilter

    pair_filter, rejected = PairFilter.load(model, device), rejected or derived[0]
    with ExitStack() as stack:
        others, *kept = stack.enter_context(open_binary_outputs([rejected, *([output] if output else [])]))
        advance = stack.enter_context(progress("Judging", None))

        def reasons(texts: Iterable[tuple[str, str]], codes: tuple[str, str]) -> Iterator[str | None]:
            for judgement in pair_filter.judge(texts, *codes):
                yield judgement.reason
                advance(1)

        counts = file.sort(reasons, kept[0] if kept else stack.enter_context(_standard_output()), others)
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
