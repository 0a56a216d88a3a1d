"""`nearkin convert`."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Argument

from ..formats.paths import format_suffix
from ..formats.text import DEFAULT_ENCODING
from . import corpus_output, options
from .align import languages_of

log = logging.getLogger(__name__)


def convert(
    aligned: Annotated[Path, Argument(help="JSON Lines, TSV, CSV, XLSX, TMX or XLIFF, or one of two parallel texts.")],
    target: Annotated[Path | None, Argument(help="The other parallel text.")] = None,
    output: options.Output = None,
    output_format: corpus_output.Format = None,
    src_lang: options.SourceLanguage = None,
    tgt_lang: options.TargetLanguage = None,
    encoding: options.Encoding = DEFAULT_ENCODING,
) -> None:
    """Write a finished corpus in another format. Nothing is aligned again.

    \b
    Examples:
      nearkin convert corrected.jsonl -o memory.tmx
      nearkin convert memory.tmx -o corpus.txt    (writes corpus.ar.txt and corpus.en.txt)
    """
    corpus_output.require_format(output_format)
    from ..formats.documents.converting import name_losses, named_alike
    from ..formats.documents.corpus import read_corpus

    languages = languages_of(src_lang, tgt_lang)
    documents = read_corpus(aligned, target, languages, encoding)
    usual = "text" if output and format_suffix(output) == ".txt" else "tsv"
    inputs = [aligned, *([target] if target else [])]
    chosen = corpus_output.choose_format(output_format, output, usual, inputs, languages or documents[0].languages)
    if chosen in ("tsv", "csv", "xlsx", "text"):
        documents = named_alike(documents, languages)
    name_losses(documents, chosen)
    corpus_output.write_documents(documents, chosen, output)
    log.info("Links: %d", sum(len(each.links or []) for each in documents))
