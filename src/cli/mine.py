"""`nearkin mine`."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..bounds import Share, require
from ..errors import InputError
from ..formats.text import DEFAULT_ENCODING
from ..storage.written import cache_folder
from . import corpus_output, options
from .align import languages_of
from .terminal import progress

log = logging.getLogger(__name__)


def mine(
    source: Annotated[Path, Argument(help="Sentences, one a line, in any order.")],
    target: Annotated[Path, Argument(help="Sentences of the other language.")],
    src_lang: options.SourceLanguage = None,
    tgt_lang: options.TargetLanguage = None,
    model: options.TextModel = "LaBSE",
    split: options.Split = False,
    output_format: corpus_output.Format = None,
    output: options.Output = None,
    min_score: Annotated[float, Option(help="Keep the pairs that are at least this likely to be translations.")] = 0.5,
    cache: Annotated[Path | None, Option(help="Where vectors are kept. Default: nearkin/vectors in ~/.cache.")] = None,
    encoding: options.Encoding = DEFAULT_ENCODING,
    src_encoding: options.SourceEncoding = None,
    tgt_encoding: options.TargetEncoding = None,
    device: options.Device = None,
) -> None:
    """Find the translations in two unordered collections. A run that was killed goes on from its cached vectors.

    \b
    Example:
      nearkin mine news.ar.txt news.en.txt --src-lang ar --tgt-lang en -o pairs.tsv
    """
    require("--min-score", min_score, Share)
    corpus_output.require_format(output_format)
    if folders := [path for path in (source, target) if path.is_dir()]:
        raise InputError(f"{folders[0]} is a folder. Give a file of sentences for each language.")
    from ..formats.documents.inputs import Encodings, read_inputs

    inputs = read_inputs(
        source, target, languages_of(src_lang, tgt_lang), Encodings(encoding, src_encoding, tgt_encoding), split
    )
    (document,) = inputs.documents
    chosen = corpus_output.choose_format(output_format, output, "tsv", inputs.files, document.languages)

    from ..alignment import mining
    from ..encoders.text import TextEncoder

    encoder = TextEncoder.load(model).for_inference(device)
    cache = cache or cache_folder() / "vectors"
    with progress("Encoding", len(document.source) + len(document.target)) as advance:
        mined = mining.mine(encoder, document, cache, min_score, advance)
    corpus_output.write_documents([mined], chosen, output)
    log.info("Pairs: %d", len(mined.links or []))
