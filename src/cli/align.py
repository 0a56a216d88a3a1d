"""`nearkin align`."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ..errors import InputError, require_choice, require_number
from ..formats.outputs import format_named_by
from ..formats.text import DEFAULT_ENCODING
from ..storage.atomic import require_output_file
from . import options
from .terminal import open_results, progress

if TYPE_CHECKING:
    from ..alignment.aligner import Aligner
    from ..formats.documents.document import Document

log = logging.getLogger(__name__)

_FORMATS = ("tsv", "jsonl", "links", "tmx", "html", "csv", "json")


def align(
    source: Annotated[Path, Argument(help="A text, a folder of texts, or a JSON Lines file of documents.")],
    target: Annotated[Path | None, Argument(help="Its translation, or a folder of them.")] = None,
    src_lang: options.SourceLanguage = None,
    tgt_lang: options.TargetLanguage = None,
    model: options.TextModel = "LaBSE",
    split: Annotated[bool, Option("--split", help="Cut running text into sentences first.")] = False,
    output_format: Annotated[
        str | None,
        Option("--format", help=f"{', '.join(_FORMATS)}. Default: by -o's suffix, else tsv, or jsonl for JSON Lines."),
    ] = None,
    output: options.Output = None,
    min_score: Annotated[float, Option(help="Leave out links whose confidence is below this.")] = 0.0,
    aligner: options.AlignerName = "tokens",
    del_cost: options.DelCost = None,
    center: options.Center = "doc",
    encoding: options.Encoding = DEFAULT_ENCODING,
    device: options.Device = None,
    src_encoding: Annotated[str | None, Option(help="The source text's encoding. Default: --encoding.")] = None,
    tgt_encoding: Annotated[str | None, Option(help="The target text's encoding. Default: --encoding.")] = None,
    link_model: options.LinkModel = None,
    draft_model: options.DraftModel = None,
) -> None:
    """Link the sentences of a text to those of its translation.

    \b
    Examples:
      nearkin align book.ar.txt book.en.txt --src-lang ar --tgt-lang en --split -o pairs.tsv
      nearkin align documents.jsonl --format html -o review.html
    """
    require_number("--min-score", min_score, 0, 1)
    if output_format is not None:
        require_choice("--format", output_format.lower(), _FORMATS)
    from ..formats.documents.inputs import Encodings, read_inputs

    encodings = Encodings(encoding, src_encoding, tgt_encoding)
    documents, files, usual = read_inputs(source, target, languages_of(src_lang, tgt_lang), encodings, split)
    require_output_file(output, files)
    chosen = output_format.lower() if output_format else format_named_by(output, _FORMATS, usual)

    from ..alignment.aligner import Aligner
    from ..formats.documents.writers import WRITERS

    loaded = Aligner.load(
        model,
        aligner=aligner,
        del_cost=del_cost,
        center=center,
        device=device,
        link_model=link_model,
        draft_model=draft_model,
    )
    aligned = align_with_progress(loaded, documents)
    kept = [replace(each, links=[link for link in each.links or [] if link.score >= min_score]) for each in aligned]
    found, written = (sum(len(each.links or []) for each in some) for some in (aligned, kept))
    with open_results(output) as stream:
        if chosen == "html":
            from ..reports.review import write_review

            write_review(kept, stream)
        else:
            WRITERS[chosen](kept, stream)
    log.info("Links: %d%s", written, f", and {found - written} left out below --min-score" if min_score else "")


def languages_of(source: str | None, target: str | None) -> tuple[str, str] | None:
    from ..formats.languages import require_language_pair

    if (source is None) != (target is None):
        raise InputError("Give both --src-lang and --tgt-lang.")
    return None if source is None else require_language_pair(source, target)


def align_with_progress(aligner: "Aligner", documents: list["Document"]) -> list["Document"]:
    with progress("Aligning", sum(len(each.source) + len(each.target) for each in documents)) as advance:
        return list(aligner.align_documents(documents, advance))
