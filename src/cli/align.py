"""`nearkin align`."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ..bounds import Share, require
from ..errors import InputError
from ..formats.text import DEFAULT_ENCODING
from . import corpus_output, options
from .terminal import progress

if TYPE_CHECKING:
    from ..alignment.aligner import Aligner
    from ..formats.documents.document import Document
    from ..formats.documents.inputs import Inputs

log = logging.getLogger(__name__)


def align(
    source: Annotated[
        Path, Argument(help="A text or a document, a folder of them, or a JSON Lines file of documents.")
    ],
    target: Annotated[Path | None, Argument(help="Its translation, or a folder of them.")] = None,
    src_lang: options.SourceLanguage = None,
    tgt_lang: options.TargetLanguage = None,
    model: options.TextModel = "LaBSE",
    split: options.Split = False,
    output_format: corpus_output.Format = None,
    output: options.Output = None,
    min_score: Annotated[float, Option(help="Leave out links whose confidence is below this.")] = 0.0,
    aligner: options.AlignerName = "tokens",
    del_cost: options.DelCost = None,
    center: options.Center = "doc",
    encoding: options.Encoding = DEFAULT_ENCODING,
    device: options.Device = None,
    src_encoding: options.SourceEncoding = None,
    tgt_encoding: options.TargetEncoding = None,
    link_model: options.LinkModel = None,
    draft_model: options.DraftModel = None,
    reorder: options.Reorder = None,
) -> None:
    """Link the sentences of a text to those of its translation.

    \b
    Examples:
      nearkin align book.ar.txt book.en.txt --src-lang ar --tgt-lang en --split -o pairs.tsv
      nearkin align book.ar.docx book.en.epub --src-lang ar --tgt-lang en --model jisr -o review.html
    """
    require("--min-score", min_score, Share)
    corpus_output.require_format(output_format)
    from ..formats.documents.inputs import Encodings, no_pair_in, read_inputs

    languages = languages_of(src_lang, tgt_lang)
    inputs = read_inputs(source, target, languages, Encodings(encoding, src_encoding, tgt_encoding), split)
    codes = languages or inputs.documents[0].languages
    chosen = corpus_output.choose_format(output_format, output, inputs.usual_format, inputs.files, codes)
    for error in inputs.unreadable:
        log.error("%s", error)

    from ..alignment.aligner import Aligner

    loaded = Aligner.load(
        model,
        aligner=aligner,
        del_cost=del_cost,
        center=center,
        device=device,
        link_model=link_model,
        draft_model=draft_model,
        reorder=reorder,
    )
    documents = inputs.documents + _paired_by_content(loaded, inputs, codes, split)
    if not documents:
        raise no_pair_in(source, codes)
    aligned = align_with_progress(loaded, documents, check=True)
    kept = [replace(each, links=[link for link in each.links or [] if link.score >= min_score]) for each in aligned]
    found, written = (sum(len(each.links or []) for each in some) for some in (aligned, kept))
    corpus_output.write_documents(kept, chosen, output)
    log.info("Links: %d%s", written, f", and {found - written} left out below --min-score" if min_score else "")
    if faulty := sum(bool(check.problems) for each in aligned for check in each.checks.values()):
        log.info("Links with a problem, such as numbers that differ: %d", faulty)
    if inputs.unreadable:
        raise InputError(
            f"Files that could not be read, which are named above: {len(inputs.unreadable)}. The rest is done."
        )


def _paired_by_content(
    aligner: "Aligner", inputs: "Inputs", languages: tuple[str, str], split: bool
) -> list["Document"]:
    from ..alignment.document_pairing import pair_by_content
    from ..formats.documents.inputs import warn_of_no_counterpart
    from ..formats.documents.sides import document_of_texts

    sentences = [
        {text.path: [each for paragraph in text.paragraphs(code) for each in paragraph] for text in side}
        for side, code in zip(inputs.unpaired, languages, strict=True)
    ]
    sources, targets = ([text for text in inputs.unpaired[side] if sentences[side][text.path]] for side in (0, 1))
    pairs = []
    if sources and targets:
        said = [sentences[0][text.path] for text in sources], [sentences[1][text.path] for text in targets]
        pairs = [(sources[i], targets[j]) for i, j in pair_by_content(aligner.encoder, *said, languages)]
    for source, target in pairs:
        log.info("%s and %s are paired by their content.", source.path, target.path)
    for path in sorted({*sentences[0], *sentences[1]} - {text.path for pair in pairs for text in pair}):
        warn_of_no_counterpart(path)
    return [document_of_texts(pair[0].path.name, pair, languages, split) for pair in pairs]


def languages_of(source: str | None, target: str | None) -> tuple[str, str] | None:
    from ..formats.languages import require_language_pair

    if (source is None) != (target is None):
        raise InputError("Give both --src-lang and --tgt-lang.")
    return None if source is None else require_language_pair(source, target)


def align_with_progress(aligner: "Aligner", documents: list["Document"], check: bool = False) -> list["Document"]:
    with progress("Aligning", sum(len(each.source) + len(each.target) for each in documents)) as advance:
        return list(aligner.align_documents(documents, advance, check=check))
