"""The paragraphs of laid-out documents, with a file for each family of formats."""

from importlib import import_module
from pathlib import Path

from ....errors import InputError
from ...paths import format_suffix
from ..left_out import LeftOut
from ..limits import MAX_FILE_BYTES, within_limits

# To add a format, write a function from a path, an encoding and a `LeftOut` to paragraphs, and list it here. Its
# library is imported only when a file needs it.
_READERS = {
    (".html", ".htm", ".xhtml"): ("markup", "read_html"),
    (".md", ".markdown"): ("markup", "read_markdown"),
    (".docx",): ("docx", "read_docx"),
    (".epub",): ("epub", "read_epub"),
    (".srt", ".vtt"): ("subtitles", "read_subtitles"),
    (".pdf",): ("pdf", "read_pdf"),
}
DOCUMENT_SUFFIXES = {suffix: reader for suffixes, reader in _READERS.items() for suffix in suffixes}


def is_laid_out(path: Path) -> bool:
    return format_suffix(path) in DOCUMENT_SUFFIXES


def read_paragraphs(path: Path, encoding: str) -> list[str]:
    if path.is_file() and path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path}: past the limit of {MAX_FILE_BYTES // 10**6} MB for a document. Align it in parts.")
    module, function = DOCUMENT_SUFFIXES[format_suffix(path)]
    left_out = LeftOut()
    found = getattr(import_module(f".{module}", __name__), function)(path, encoding, left_out)
    paragraphs = within_limits(path, filter(None, map(str.strip, found)))
    left_out.report(path)
    if not paragraphs:
        raise InputError(f"{path} holds no text. Check the file.")
    return paragraphs
