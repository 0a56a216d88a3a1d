"""`align`, `evaluate align` and `split`."""

from dataclasses import asdict, dataclass
from functools import partial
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

_REORDER = Option("--reorder/--no-reorder", help="Also link passages and sentences that moved, as is the default.")
_CENTER = Option(help="Centre vectors on the document (doc), on the model's means (global), or none.")
_LINK_MODEL = Option(help="The final/ of a task=link_model run, or v1. Default: the bundled one.")
_OUT_DIR = Option(help="Write a JSON Lines file here for each document. The same command again does what is left.")
_SHARD = Option(help="With --out-dir, do one share of the documents, such as 3/16. Shards count from 1.")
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
    out_dir: Annotated[Path | None, _OUT_DIR] = None,
    shard: Annotated[str | None, _SHARD] = None,
) -> None:
    """Link the sentences of a text to those of its translation.

    \b
    Examples:
      nearkin align book.ar.txt book.en.txt --src-lang ar --tgt-lang en --split -o pairs.tsv
      nearkin align book.ar.docx book.en.epub --src-lang ar --tgt-lang en --model jisr -o review.html
      nearkin align arabic/ english/ --src-lang ar --tgt-lang en --out-dir aligned/ --shard 3/16
    """
    from ..corpus.batches import Batch
    from ..corpus.entries import Shard
    from ..corpus.folder import CorpusFolder

    require("--min-score", min_score, Share)
    if out_dir and (output.output or output.format not in (None, "jsonl")):
        raise InputError(f"--out-dir holds JSON Lines. Leave out -o and --format, then run nearkin convert {out_dir}.")
    if shard is not None and not out_dir:
        raise InputError("--shard needs --out-dir, the folder in which the shards add up.")
    share, folder = Shard.parse("1/1" if shard is None else shard), out_dir and CorpusFolder(out_dir)
    inputs = sides.find(source, target, out_dir)
    batch = Batch(inputs, how.load, min_score, partial(progress, "Aligning"))
    if folder:
        batch.align_into(folder, share)
    else:
        output.choose(inputs.usual_format, inputs.files, inputs.languages)
        if documents := batch.align_all():
            output.write(documents)
    batch.conclude()


def _aligned(aligner: Any, documents: list[Any]) -> list[Any]:
    with progress("Aligning", sum(len(each.source) + len(each.target) for each in documents)) as advance:
        return list(aligner.align_documents(documents, advance))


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
    from ..corpus import read_sentences

    require_free_outputs([output], [file])
    format_named_by(output, ["txt"], "txt")
    sentences = read_sentences(file, lang, encoding)
    with open_results(output) as stream:
        stream.writelines(sentence + "\n" for sentence in sentences)
