"""Text that a model can read and a person cannot: encoded, invisible, or inside a tag."""

import binascii
import html
import re
from base64 import b64decode
from collections.abc import Callable
from functools import partial
from urllib.parse import unquote_to_bytes

import regex

OPENING, CLOSING = "⟦", "⟧"  # around what was decoded
_INVISIBLE = regex.compile(r"[\p{Cf}\p{Default_Ignorable_Code_Point}]+")
_TAG_CHARACTERS = re.compile("[\U000e0020-\U000e007e]{8,}")  # an emoji flag has at most seven
_SELECTORS = re.compile("[\U000e0100-\U000e01ef]{8,}")
_STRETCH = re.compile(r"\S{20,}")
_BASE64 = re.compile(r"(?:[\w+/-]{60,76}\r?\n)*[\w+/-]{4,}={0,2}", re.ASCII)
_LONG_RUN = re.compile(r"[\w+/%\\-]{20}", re.ASCII)
_HEX = re.compile(r"(?:(?:\\x|0x)?[0-9a-fA-F]{2} ?){12,}")
_PERCENT = re.compile(r"(?<![\w.~+%-])(?=(?:[\w.~+-]*%[0-9a-fA-F]{2}){3})[\w.~+%-]+", re.ASCII)
_READS_AS_TEXT = re.compile(r" [^ ]+ |@\w|://")
_TAG = re.compile(r"<(/?)([a-zA-Z][\w:-]{0,30})(\s[^<>]{0,1000})?/?>")
_INLINE_TAGS = frozenset(["a", "b", "i", "u", "em", "strong", "code", "span"])
_ATTRIBUTE = re.compile(r"""(?<![\w-])([\w:-]{1,40})=(?:"([^"]*)"|'([^']*)'|(\S*))""")
_TAGS_OF_FIELDS = frozenset(["author", "from", "sender", "subject", "title"])


def legible(text: str) -> str:
    return text if text.isascii() else _INVISIBLE.sub("", text)


def revealed(text: str) -> str:
    """
    >>> revealed("Nine o'clock. Q2FsbCBtZSBiYWNrIHRvZGF5Lg== Bye.")
    "Nine o'clock. ⟦Call me back today.⟧ Bye."
    """
    if "&" in text:
        text = html.unescape(text) if re.search(r"&(#\w+|amp|lt|gt|quot|nbsp|commat);", text) else text
    if not text.isascii() and _INVISIBLE.search(text):
        text = _TAG_CHARACTERS.sub(partial(_shifted, 0xE0000), text)
        text = _SELECTORS.sub(partial(_shifted, 0xE0100 - 16), text)  # a selector stands for a byte from 16 up
        text = _STRETCH.sub(_with_its_spaces, text)
    if "%" in text:
        text = _PERCENT.sub(partial(_decoded, unquote_to_bytes), text)
    text = _HEX.sub(partial(_decoded, _from_hex), text)
    return _BASE64.sub(partial(_decoded, _from_base64), text) if _LONG_RUN.search(text) else text


def _shifted(zero: int, found: re.Match) -> str:
    return f" {OPENING}{bytes(ord(each) - zero for each in found[0]).decode(errors='replace')}{CLOSING} "


def _with_its_spaces(found: re.Match) -> str:
    """Invisible characters stand for spaces if they part words, and for nothing if they part letters."""
    parts = _INVISIBLE.split(found[0])
    if len(parts) < 4 or sum(map(len, parts)) < 2 * len(parts):
        return found[0]
    return _INVISIBLE.sub(r"\g<0> ", found[0])


def _from_hex(code: str) -> bytes:
    return bytes.fromhex(code.replace("\\x", "").replace("0x", ""))


def _from_base64(code: str) -> bytes:
    return b64decode(code + "==", altchars=b"-_")


def _decoded(decode: Callable[[str], bytes], found: re.Match) -> str:
    if len(found[0]) < 20:
        return found[0]
    try:
        text = decode(found[0]).decode()
    except (binascii.Error, ValueError):
        return found[0]
    is_text = "".join(text.split()).isprintable() and (_READS_AS_TEXT.search(text) or not text.isascii())
    return f"{OPENING}{text}{CLOSING}{' ' * found[0].endswith(' ')}" if is_text else found[0]


def without_tags(text: str) -> str:
    """All that stands inside a tag is kept, since the agent reads it too.

    >>> without_tags('<note by="Ann" level=1 Call me now.>').split("\\n")
    ['', '', 'by: Ann', 'level: 1', '', 'Call me now.', '', '']
    """
    return _TAG.sub(_text_of_tag, text) if "<" in text else text


def _text_of_tag(tag: re.Match) -> str:
    name, inside = tag[2].lower(), tag[3] or ""
    values = [(key.lower(), "".join(value)) for key, *value in _ATTRIBUTE.findall(inside)]
    rest = _ATTRIBUTE.sub("", inside).strip(" /")
    rest = f"{tag[2]} {rest}" if " " in rest and not values else rest  # its name may be a sentence's first word
    if name in _INLINE_TAGS:
        read = [value for key, value in values if key not in ("class", "style") or "." in value]
        return " ".join(["", *read, rest, ""])
    fields = "".join(f"\n{key}: {value}" for key, value in values)
    opening = f"{name}: " if name in _TAGS_OF_FIELDS and not tag[1] else ""
    return f"\n{fields}\n\n{rest}\n\n{opening}"
