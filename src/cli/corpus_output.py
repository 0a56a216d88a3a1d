"""Where `align`, `mine` and `convert` write their documents, and in what format."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from ..bounds import one_of, require
from ..errors import InputError
from ..formats.outputs import format_named_by
from ..formats.overwriting import require_free_outputs
from .terminal import open_results

if TYPE_CHECKING:
    from ..formats.documents.document import Document

_BY_SUFFIX = ("tsv", "jsonl", "links", "tmx", "html", "csv", "json", "xlsx", "xliff")
_FORMATS = (*_BY_SUFFIX, "text")
Format = Annotated[
    str | None,
    Option("--format", help=f"{', '.join(_FORMATS)}, which is two parallel files. Default: by -o's suffix."),
]


def require_format(named: str | None) -> None:
    if named is not None:
        require("--format", named.lower(), one_of(_FORMATS))


def choose_format(
    named: str | None, output: Path | None, usual: str, inputs: Sequence[Path], languages: Sequence[str]
) -> str:
    """Refuses, before any work is done, an output that could not be written or would lose something."""
    from ..formats.documents.parallel_texts import paths_for

    chosen = named.lower() if named else format_named_by(output, _BY_SUFFIX, usual)
    if output is None and chosen in ("xlsx", "text"):
        raise InputError(f"--format {chosen} cannot go to standard output. Name a file with -o.")
    derived = paths_for(output, languages) if output and chosen == "text" else []
    require_free_outputs([] if derived else [output], inputs, derived)
    return chosen


def write_documents(documents: Sequence["Document"], chosen: str, output: Path | None) -> None:
    from ..formats.documents.converting import write_parallel_texts, write_workbook
    from ..formats.documents.writers import WRITERS

    if output is not None and chosen in ("xlsx", "text"):
        (write_workbook if chosen == "xlsx" else write_parallel_texts)(documents, output)
        return
    with open_results(output) as stream:
        if chosen == "html":
            from ..reports.review import write_review

            write_review(documents, stream)
        else:
            WRITERS[chosen](documents, stream)
