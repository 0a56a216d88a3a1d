"""`nearkin split`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..errors import InputError
from ..formats.outputs import format_named_by
from ..formats.overwriting import require_free_outputs
from ..formats.text import DEFAULT_ENCODING
from . import options
from .terminal import open_results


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
    from ..formats.documents.sides import read_side
    from ..formats.languages import is_language_code

    if not is_language_code(lang):
        raise InputError(f"{lang!r} is no language code. Give a code such as ar, en or pt-BR.")
    require_free_outputs([output], [file])
    format_named_by(output, ["txt"], "txt")
    paragraphs = read_side(file, encoding).paragraphs(lang)
    with open_results(output) as stream:
        stream.writelines(" ".join(sentence.splitlines()) + "\n" for each in paragraphs for sentence in each)
