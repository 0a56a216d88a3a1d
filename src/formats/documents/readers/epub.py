"""DOCX and EPUB, which are zips. Both become HTML first."""

import logging
import posixpath
import zipfile
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote
from xml.parsers.expat import ExpatError

import mammoth
from defusedxml import ElementTree

from ....errors import InputError
from ...office_zip import checked_zip, damaged
from ..limits import MAX_MARKUP_CHARACTERS
from .markup import paragraphs_of_html

log = logging.getLogger(__name__)

_PAGE_TYPES = ("application/xhtml+xml", "text/html")
_DOCTYPES = [b"<!DOCTYPE", "<!DOCTYPE".encode("utf-16-le")[:-1]]


def read_docx(path: Path, encoding: str) -> list[str]:
    """With tracked changes accepted and footnotes at the end. Headers, footers and comments are not text."""
    with checked_zip(path) as archive, path.open("rb") as stream:
        parts = [name for name in archive.namelist() if name.lower().endswith((".xml", ".rels"))]
        _require_little_markup(path, archive, parts)
        for name in parts:
            content = archive.read(name)
            if any(doctype in content for doctype in _DOCTYPES):  # mammoth's parser would expand its entities
                raise InputError(f"{path}: {name} has a DOCTYPE, which no word processor writes. Save it again.")
        try:
            converted = mammoth.convert_to_html(stream, convert_image=lambda image: [], external_file_access=False)
        except (ExpatError, AttributeError) as error:
            raise damaged(path, error) from error
    for message in converted.messages:
        if "element was ignored" in message.message:
            log.warning("%s: %s", path, message.message)
    return list(paragraphs_of_html(converted.value))


def read_epub(path: Path, encoding: str) -> Iterator[str]:
    """The pages in the order of the book's spine."""
    with checked_zip(path) as archive:
        pages = _spine(archive)
        _require_little_markup(path, archive, pages)
        if _encrypted(archive) & set(pages):
            raise InputError(f"{path} is locked by DRM, so its text cannot be read. Use a copy without it.")
        for name in pages:
            yield from paragraphs_of_html(archive.read(name).decode("utf-8-sig"))


def _spine(archive: zipfile.ZipFile) -> list[str]:
    container = ElementTree.fromstring(archive.read("META-INF/container.xml"))
    package_name = container.findall(".//{*}rootfile")[0].attrib["full-path"]
    package = ElementTree.fromstring(archive.read(package_name))
    items = {item.get("id"): item for item in package.iterfind("{*}manifest/{*}item")}
    in_order = [items[entry.get("idref")] for entry in package.iterfind("{*}spine/{*}itemref")]
    return [
        posixpath.normpath(posixpath.join(posixpath.dirname(package_name), unquote(item.attrib["href"])))
        for item in in_order
        if item.get("media-type") in _PAGE_TYPES and "nav" not in item.get("properties", "").split()
    ]


def _encrypted(archive: zipfile.ZipFile) -> set[str]:
    if "META-INF/encryption.xml" not in archive.namelist():
        return set()
    listed = ElementTree.fromstring(archive.read("META-INF/encryption.xml"))
    return {unquote(each.get("URI", "")) for each in listed.iterfind(".//{*}CipherReference")}


def _require_little_markup(path: Path, archive: zipfile.ZipFile, names: list[str]) -> None:
    if sum(archive.getinfo(name).file_size for name in names) > MAX_MARKUP_CHARACTERS:
        raise InputError(f"{path}: past the limit of {MAX_MARKUP_CHARACTERS // 10**6} MB of markup. Align it in parts.")
