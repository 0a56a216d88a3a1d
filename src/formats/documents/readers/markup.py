"""HTML and Markdown: the text that a reader would see, a block at a time."""

import re
import warnings
from collections.abc import Iterator
from pathlib import Path

from bs4 import BeautifulSoup, ParserRejectedMarkup, Tag
from bs4.element import NavigableString, PageElement, PreformattedString
from markdown_it import MarkdownIt

from ....errors import InputError
from ...text import read_lines
from ..limits import MAX_MARKUP_CHARACTERS
from ..wrapping import join_texts, unwrapped

_BLOCKS = """
address article aside blockquote body br button caption center dd details dialog div dl dt fieldset figcaption figure
footer form h1 h2 h3 h4 h5 h6 header hr legend li main ol option p pre section summary table td th tr ul
"""
_NOT_TEXT = "script style template noscript title svg math nav rt rp iframe object canvas audio video textarea"
_BLOCK_NAMES, _NOT_TEXT_NAMES = set(_BLOCKS.split()), set(_NOT_TEXT.split())
_HIDDEN_STYLE = re.compile(r"display\s*:\s*none", re.IGNORECASE)
_MARK_OF_A_PLACE = re.compile("noteref|backlink|pagebreak")
_NOTE_MARK = re.compile(r"[\[(]?(\d{1,4}|[*†‡↑↩]\W?)[\])]?")
_FRONT_MATTER = re.compile(r"\A---\n(?:[\w-]+:.*\n)(?:.*\n){0,200}?(?:---|\.\.\.)\n")
_SPACES = re.compile(r"[ \t\f]+")


def read_html(path: Path, encoding: str) -> list[str]:
    try:
        return list(paragraphs_of_html(read_whole(path, encoding)))
    except ParserRejectedMarkup as error:
        raise InputError(f"{path} is no HTML that can be read. Save it again from a browser.") from error


def read_markdown(path: Path, encoding: str) -> Iterator[str]:
    text = _FRONT_MATTER.sub("", read_whole(path, encoding))
    return paragraphs_of_html(MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(text))


def read_whole(path: Path, encoding: str) -> str:
    lines, characters = [], 0
    for line in read_lines(path, encoding):
        lines.append(line)
        characters += len(line) + 1
        if characters > MAX_MARKUP_CHARACTERS:
            raise InputError(f"{path}: past the limit of {MAX_MARKUP_CHARACTERS:,} characters. Align it in parts.")
    return "\n".join(lines) + "\n"


def paragraphs_of_html(html: str) -> Iterator[str]:
    with warnings.catch_warnings(action="ignore"):  # of XHTML, which this parser reads well, and with no entities
        page = BeautifulSoup(html, "html.parser")
    held: list[str] = []
    # None marks the end of a block. A stack, since unclosed tags nest deeper than Python can recurse.
    waiting: list[PageElement | None] = [None, page]
    while waiting:
        node = waiting.pop()
        if isinstance(node, NavigableString):
            held += [] if isinstance(node, PreformattedString) else [str(node)]  # that is a comment or its like
        elif isinstance(node, Tag) and _is_left_out(node):
            continue
        elif node is None or (isinstance(node, Tag) and node.name in _BLOCK_NAMES):
            if text := join_texts(_SPACES.sub(" ", line).strip(" ") for line in "".join(held).splitlines()).strip():
                yield text
            held = []
            if isinstance(node, Tag) and node.name == "pre":
                yield from [] if node.find("code") else unwrapped(node.get_text().splitlines())
            elif isinstance(node, Tag):
                waiting += [None, *reversed(node.contents)]
        elif isinstance(node, Tag):
            waiting += reversed(node.contents)


def _is_left_out(tag: Tag) -> bool:
    if tag.name in _NOT_TEXT_NAMES or tag.has_attr("hidden") or _HIDDEN_STYLE.search(str(tag.get("style", ""))):
        return True
    if _MARK_OF_A_PLACE.search(f"{tag.get('epub:type')} {tag.get('role')}"):
        return True
    return _is_note_mark(tag)


def _is_note_mark(tag: Tag) -> bool:
    """A link within the page that is only a raised or bracketed number, or the arrow that leads back from a note."""
    if tag.name != "a" or "#" not in str(tag.get("href", "")) or len(tag.contents) > 3:
        return False
    text = tag.get_text().strip()
    is_raised = (tag.parent is not None and tag.parent.name == "sup") or tag.find("sup") is not None
    return _NOTE_MARK.fullmatch(text) is not None and (is_raised or not text.isdecimal())
