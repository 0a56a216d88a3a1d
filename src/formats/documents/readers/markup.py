"""HTML and Markdown: the text that a reader would see, a block at a time."""

import html
import re
from collections.abc import Iterator
from pathlib import Path

from markdown_it import MarkdownIt
from mdit_py_plugins.footnote import footnote_plugin
from selectolax.lexbor import LexborHTMLParser, LexborNode

from ....errors import InputError
from ...text import read_lines
from ..left_out import LeftOut
from ..limits import MAX_MARKUP_CHARACTERS
from ..wrapping import join_texts, unwrapped
from .raised import lowered, raised

_BLOCKS = """
address article aside blockquote body br button caption center dd details dialog div dl dt fieldset figcaption figure
footer form h1 h2 h3 h4 h5 h6 header hr legend li main ol option p pre section summary table td text th tr ul
"""
_BLOCK_NAMES = set(_BLOCKS.split())
_FURNITURE = "script style template title rt rp annotation annotation-xml metadata -comment".split()
_QUOTED = {
    "nav": "menus",
    **dict.fromkeys(("del", "s", "strike"), "texts that are struck out"),
    **dict.fromkeys(("noscript", "iframe", "object", "canvas", "audio", "video", "textarea", "desc"), "hidden texts"),
}
_MENU_ROLES = {"navigation", "menu", "menubar", "search"}
_HIDDEN_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_MARK_OF_A_PLACE = re.compile("noteref|backlink|pagebreak")
_NOTE_MARK = re.compile(r"[\[(]?(\d{1,4}(:\d+)?|[*†‡↑↩]\W?)[\])]?")
_FRONT_MATTER = re.compile(
    r"\A\s*(?:---[ \t]*\n(?:#.*\n| *\n){0,20}[\w -]+:.*\n(?:.*\n){0,200}?(?:---|\.\.\.)"
    r"|\+\+\+[ \t]*\n(?:.*\n){0,200}?\+\+\+)[ \t]*\n"
)
_HEADING_ATTRIBUTES = re.compile(r" *\{:? ?[#.][^{}<>]*\}(?=</h\d>)")
# XHTML has these two, which a parser of HTML would take for a comment, and for a tag that stays open.
_CDATA = re.compile(r"<!\[CDATA\[([^\]]*+(?:\](?!\]>)[^\]]*+)*+)(?:\]\]>|\Z)")
_SELF_CLOSED = re.compile(r"<(?!br\b)([a-zA-Z][\w:]*+)((?:\s[^<>]*[\"'\s])?)/>")
_SPACES = re.compile(r"[ \t\f]+")


def read_html(path: Path, encoding: str, left_out: LeftOut) -> Iterator[str]:
    return paragraphs_of_html(read_whole(path, encoding), left_out)


def read_markdown(path: Path, encoding: str, left_out: LeftOut) -> Iterator[str]:
    text = read_whole(path, encoding)
    if front := _FRONT_MATTER.match(text):
        text = text[front.end() :]
        for line in front[0].strip().splitlines()[1:-1]:
            left_out.add("lines of front matter", line)
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"]).use(footnote_plugin, move_to_end=False)
    for edge, markup in (("open", "<div>"), ("close", "</div>")):  # the plugin has no form for notes that stay in place
        parser.add_render_rule(f"footnote_reference_{edge}", lambda *_, markup=markup: markup)
    return paragraphs_of_html(_HEADING_ATTRIBUTES.sub("", parser.render(text)), left_out)


def read_whole(path: Path, encoding: str) -> str:
    lines, characters = [], 0
    for line in read_lines(path, encoding):
        lines.append(line)
        characters += len(line) + 1
        if characters > MAX_MARKUP_CHARACTERS:
            raise InputError(f"{path}: past the limit of {MAX_MARKUP_CHARACTERS:,} characters. Align it in parts.")
    return "\n".join(lines) + "\n"


def paragraphs_of_html(page: str, left_out: LeftOut) -> Iterator[str]:
    page = _SELF_CLOSED.sub(r"<\1\2></\1>", _CDATA.sub(lambda section: html.escape(section[1]), page))
    held: list[str] = []
    # None marks the end of a block. A stack, since unclosed tags nest deeper than Python can recurse.
    waiting: list[LexborNode | None] = [None, LexborHTMLParser(page).root]
    while waiting:
        node = waiting.pop()
        if node is not None and node.tag == "-text":
            held.append(node.text_content or "")
        elif node is not None and (node.tag in _FURNITURE or _marks_a_place(node)):
            continue
        elif node is not None and (kind := _kind_left_out(node)):
            left_out.add(kind, node.text())
        elif node is None or node.tag in _BLOCK_NAMES:
            if text := join_texts(_SPACES.sub(" ", line).strip(" ") for line in "".join(held).splitlines()).strip():
                yield text
            held = []
            if node is not None and node.tag == "pre":
                yield from unwrapped(node.text().splitlines())
            elif node is not None:
                waiting += [None, *_children(node)[::-1]]
        elif node.tag in ("sup", "sub") and not node.css_first("a"):
            held.append(raised(node.text(), "".join(held[-1:])) if node.tag == "sup" else lowered(node.text()))
        elif node.tag in ("msup", "mfrac") and len(parts := [part.text().strip() for part in node.iter()]) == 2:
            held.append("/".join(parts) if node.tag == "mfrac" else parts[0] + raised(parts[1], parts[0]))
        else:
            if node.tag == "img":
                left_out.add("descriptions of pictures", node.attributes.get("alt") or "")
            held += ["\n"] if node.tag == "tspan" and "x" in node.attributes else []  # a new line of an SVG's text
            waiting += _children(node)[::-1]


def _children(node: LexborNode) -> list[LexborNode]:
    return list(node.iter(include_text=True))


def _kind_left_out(node: LexborNode) -> str | None:
    attributes = node.attributes
    if _MENU_ROLES.intersection((attributes.get("role") or "").lower().split()):
        return _QUOTED["nav"]
    if attributes.get("hidden", "until-found") != "until-found" or _HIDDEN_STYLE.search(attributes.get("style") or ""):
        return "hidden texts"
    return "code blocks" if node.tag == "pre" and node.css_first("code") else _QUOTED.get(node.tag or "")


def _marks_a_place(node: LexborNode) -> bool:
    """A page's number, a link that is only a raised or bracketed number, or the arrow that leads back from a note."""
    attributes = node.attributes
    if _MARK_OF_A_PLACE.search(f"{attributes.get('epub:type')} {attributes.get('role')}"):
        return len(node.text().split()) < 3
    if node.tag != "a" or "#" not in (attributes.get("href") or "") or len(_children(node)) > 3:
        return False
    text = node.text().strip()
    is_raised = (node.parent is not None and node.parent.tag == "sup") or node.css_first("sup") is not None
    return _NOTE_MARK.fullmatch(text) is not None and (is_raised or not text.isdecimal())
