"""EPUB: the pages of a book's spine, read as HTML."""

import json
import posixpath
import zipfile
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from defusedxml import ElementTree

from ....errors import InputError
from ...office_zip import checked_zip
from ..left_out import LeftOut
from ..limits import require_little_markup
from .markup import paragraphs_of_html

_PAGE_TYPES = ("application/xhtml+xml", "text/html", "image/svg+xml", "application/x-dtbook+xml")


def read_epub(path: Path, encoding: str, left_out: LeftOut) -> Iterator[str]:
    with checked_zip(path) as archive:
        pages = _spine(archive, left_out)
        require_little_markup(path, archive, pages)
        if _encrypted(archive) & set(pages):
            raise InputError(f"{path} is locked by DRM, so its text cannot be read. Use a copy without it.")
        for page in map(archive.read, pages):
            # Like JSON, a page is in UTF-8 or UTF-16, and begins with ASCII.
            yield from paragraphs_of_html(page.decode(json.detect_encoding(page)), left_out)


def _spine(archive: zipfile.ZipFile, left_out: LeftOut) -> list[str]:
    container = ElementTree.fromstring(archive.read("META-INF/container.xml"))
    package_name = container.findall(".//{*}rootfile")[0].attrib["full-path"]
    package = ElementTree.fromstring(archive.read(package_name))
    items = {item.get("id"): item for item in package.iterfind("{*}manifest/{*}item")}
    in_order = [items[entry.get("idref")] for entry in package.iterfind("{*}spine/{*}itemref")]
    pages = [item for item in in_order if item.get("media-type") in _PAGE_TYPES]
    for item in items.values():
        is_text = item in in_order or item.get("media-type") == _PAGE_TYPES[0]
        if is_text and item not in pages and "nav" not in item.get("properties", "").split():
            left_out.add("pages that are pictures, or not in the book's spine", item.attrib["href"])
    return [
        posixpath.normpath(posixpath.join(posixpath.dirname(package_name), unquote(item.attrib["href"])))
        for item in pages
        if "nav" not in item.get("properties", "").split()
    ]


def _encrypted(archive: zipfile.ZipFile) -> set[str]:
    if "META-INF/encryption.xml" not in archive.namelist():
        return set()
    listed = ElementTree.fromstring(archive.read("META-INF/encryption.xml"))
    return {unquote(each.get("URI", "")) for each in listed.iterfind(".//{*}CipherReference")}
