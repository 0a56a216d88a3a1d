"""`align`, `evaluate align` and `split`."""

import logging
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from ..bounds import Share, require
from ..errors import InputError
from ..formats.outputs import format_named_by
from ..formats.overwriting import require_free_outputs
from ..formats.text import DEFAULT_ENCODING
from . import options
from .terminal import open_results, print_figures, progress

log = logging.getLogger(__name__)

_REORDER = Option("--reorder/--no-reorder", help="Also link passages and sentences that moved, as is the default.")
_CENTER = Option(help="Centre vectors on the document (doc), on the model's means (global), or none.")
_LINK_MODEL = Option(help="The final/ of a task=link_model run, or v1. Default: the bundled one.")
_DRAFT_MODEL = Option(help="A small model, such as jisr, aligns first, and --model checks only its doubtful links.")


@dataclass
class AlignerOptions:
    name_or_folder: options.TextModel = "LaBSE"
    aligner: Annotated[str, Option("--aligner", help="tokens, or the published recipe's slower spans.")] = "tokens"
    del_cost: Annotated[float | None, Option(help="A null link's cost. Default: 0 for tokens, 0.45 for spans.")] = None
    center: Annotated[str, _CENTER] = "doc"
    device: options.Device = None
    link_model: Annotated[Path | None, _LINK_MODEL] = None
    draft_model: Annotated[str | None, _DRAFT_MODEL] = None
    reorder: Annotated[bool | None, _REORDER] = None

    def load(self) -> Any:
        from ..alignment.aligner import Aligner

        return Aligner.load(**asdict(self))


def align(
    source: Annotated[Path, Argument(help="A text or a document, a folder of them, or documents in JSON Lines.")],
    target: Annotated[Path | None, Argument(help="Its translation, or a folder of them.")] = None,
    *,
    sides: options.Sides,
    how: AlignerOptions,
    output: options.CorpusOutput,
    min_score: Annotated[float, Option(help="Leave out links whose confidence is below this.")] = 0.0,
) -> None:
    """Link the sentences of a text to those of its translation.

    \b
    Examples:
      nearkin align book.ar.txt book.en.txt --src-lang ar --tgt-lang en --split -o pairs.tsv
      nearkin align book.ar.docx book.en.epub --src-lang ar --tgt-lang en --model jisr -o review.html
    """
    require("--min-score", min_score, Share)
    inputs = sides.read(source, target)
    codes = sides.codes or inputs.documents[0].languages
    output.choose(inputs.usual_format, inputs.files, codes)
    for error in inputs.unreadable:
        log.error("%s", error)
    from ..corpus.document_pairing import all_documents

    aligner = how.load()
    aligned = _aligned(aligner, all_documents(inputs, source, aligner.encoder, codes, sides.split), check=True)
    kept = [replace(each, links=[link for link in each.links or [] if link.score >= min_score]) for each in aligned]
    found, written = (sum(len(each.links or []) for each in some) for some in (aligned, kept))
    output.write(kept)
    log.info("Links: %d%s", written, f", and {found - written} left out below --min-score" if min_score else "")
    if faulty := sum(bool(check.problems) for each in aligned for check in each.checks.values()):
        log.info("Links with a problem, such as numbers that differ: %d", faulty)
    if inputs.unreadable:
        raise InputError(
            f"Files that could not be read, which are named above: {len(inputs.unreadable)}. The rest is done."
        )


def _aligned(aligner: Any, documents: list[Any], check: bool = False) -> list[Any]:
    with progress("Aligning", sum(len(each.source) + len(each.target) for each in documents)) as advance:
        return list(aligner.align_documents(documents, advance, check=check))


def evaluate(
    gold: Annotated[list[Path], Argument(help="Gold documents in JSON Lines, or Vecalign links files such as a.defr.")],
    languages: options.Languages,
    how: AlignerOptions,
    as_json: options.AsJson = False,
) -> None:
    """Strict F1 of the aligner, by the Jisr recipe's convention (f1) and by Vecalign's.

    \b
    Example:
      nearkin evaluate align gold.jsonl --json
    """
    from ..formats.documents.document import read_documents
    from ..formats.paths import find_files
    from ..metrics.links import count_links, link_figures

    sets = {
        str(file): read_documents(file, languages.codes, languages.encoding, gold=True) for file in find_files(gold)
    }
    aligner, counts = how.load(), dict[str, Any]()
    for name, documents in sets.items():
        pairs = zip(_aligned(aligner, documents), documents, strict=True)
        counts[name] = sum(count_links(found.links or [], wanted.links or [])[0] for found, wanted in pairs)
    total: Any = sum(counts.values())
    files, pooled = {name: link_figures(count) for name, count in counts.items()}, link_figures(total)
    names_differ = len({Path(name).name for name in files}) == len(files)
    columns = {Path(name).name if names_differ else name: figures for name, figures in files.items()}
    print_figures(as_json, {**pooled, "files": files}, columns | ({"pooled": pooled} if len(files) > 1 else {}))


def split(
    file: Annotated[Path, Argument(help="Plain text, DOCX, HTML, Markdown, EPUB, SRT, VTT or PDF.")],
    lang: Annotated[str, Option(help="Its language code, such as ar.")],
    output: options.Output = None,
    encoding: options.Encoding = DEFAULT_ENCODING,
) -> None:
    """Print a sentence a line, as align --split would cut them.

    \b
    Example:
      nearkin split book.ar.docx --lang ar
    """
    from ..formats.documents.inputs import read_side
    from ..formats.languages import is_language_code

    if not is_language_code(lang):
        raise InputError(f"{lang!r} is no language code. Give a code such as ar, en or pt-BR.")
    require_free_outputs([output], [file])
    format_named_by(output, ["txt"], "txt")
    paragraphs = read_side(file, encoding).paragraphs(lang)
    with open_results(output) as stream:
        stream.writelines(" ".join(sentence.splitlines()) + "\n" for each in paragraphs for sentence in each)
