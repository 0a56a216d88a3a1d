"""An output cut into fields, each in its record: an email, a comment, a review.

The text is scanned and not parsed, since outputs are often cut short or quoted wrongly, and since a parser drops
comments and repeated keys, which the agent still reads.
"""

import re
from collections.abc import Generator, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from ..passages import unescaped

_AUTHOR_KEY = re.compile(
    r"(?:\w{0,12}_)?(?:from|sender|author|by|user|username|login|creator|reporter|commenter|reviewer|speaker|poster"
    r"|organi[sz]er|owner|requester|role|association)(?:_?(?:name|id|email|address|login|handle))?"
)
_TITLE_KEY = re.compile(r"\w{0,12}(?:subject|title|name|topic|summary|number|id|channel|path|url)_?")
_OPINIONS = ("reviews", "comments", "replies", "feedback")
# Where JSON or a printed Python value begins.
_OPENING = re.compile(
    r"""^(?:[\w ]{1,30}: ?)?[ "'<]{0,12}(?=[\[{(](?:\s{0,40}[\[{(]){0,4}\s{0,40}["'])"""
    r"|\A(?=\[[A-Z]\w{1,40}\(\w{1,40}=)|\A[A-Z]\w{1,40}(?=\(\w{1,40}=)",
    re.MULTILINE,
)
_NEXT_VALUE = r"""\s*(?:["']|\w{1,40}=)"""
_AFTER_A_STRING = rf"\s*(?:[:}}\])]|,{_NEXT_VALUE}|,\s*(?:[{{\[\d-]|true|false|null|None)|\Z)"
_TOKEN = re.compile(
    r"(?P<open>[\[{(])|(?P<close>[\]})])|(?P<keyword>\w{1,40})="
    rf"""|(?P<quote>["'])(?P<string>(?:[^"'\\]++|\\.|(?!(?P=quote){_AFTER_A_STRING})["'])*+)(?P=quote)?(?P<key>\s*:)?"""
    rf"|(?P<bare>[^\s,\[\]{{}}()](?:[^,\[\]{{}}()]++|,(?!{_NEXT_VALUE}))*+)",
    re.DOTALL,
)
_NAME = r"\w[\w.@-]{1,40}(?: [A-Z]\w{1,20})?"
_AFTER_A_NAME = r"\*{0,2}(?: \([^)\n]{1,30}\))?"
# "Comment by Ann:", "Ann wrote:" or "key:", perhaps after a bullet, a time or the marks of a heading.
_KEY_LINE = re.compile(
    r"^(?P<indent> {0,16})(?P<dash>[-*] )?(?:\[[^\]\n]{1,30}\] |#{1,4} )?[*@]{0,3}"
    rf"(?:(?:\w{{1,12}} ){{0,2}}(?:[Bb]y|[Ff]rom) [*@]{{0,3}}(?P<by>{_NAME})[^\n:.]{{0,40}}:"
    rf"|(?P<writer>{_NAME}){_AFTER_A_NAME} (?:wrote|said|says|commented|replied)\b:?"
    rf"|(?P<key>[^\W\d][\w.-]{{0,30}}(?: [A-Z]\w{{1,20}})?){_AFTER_A_NAME}:\*{{0,2}}(?= |$))",
    re.MULTILINE,
)
_ESCAPE = re.compile(
    r"\\u(d[89ab][0-9a-f]{2})\\u(d[c-f][0-9a-f]{2})|\\u((?!d[89a-f])[0-9a-f]{4})|(?-i:\\U)(000[1-9a-f][0-9a-f]{4})"
    r"""|(?<!\\)\\++(["'/])""",
    re.IGNORECASE,
)
_QUOTED_JSON = re.compile(r'\s*"[\[{\\n\s]{1,12}"')
_LONGEST_LABEL, _LONGEST_PLAIN_VALUE = 120, 40  # characters
_DEEPEST, _DEEPEST_QUOTE, _LABELS = 40, 3, 6


@dataclass(eq=False)
class Record:
    parent: "Record | None" = None
    is_quoted: bool = False  # it stands inside a text of its parent's
    is_author: bool = False  # it describes its parent's author, as {"login": "ann"} does
    is_listed: bool = False  # it holds a list of what others think of its parent
    authors: list[str] = field(default_factory=list)
    titles: list[str] = field(default_factory=list)

    @cached_property
    def written_by(self) -> list[str]:
        """A text that names a sender inside a record's body is still the work of that record's author."""
        inherited = self.parent.written_by if self.parent else []
        return (inherited or self.authors) if self.is_quoted else (self.authors or inherited)

    @cached_property
    def called(self) -> list[str]:
        """A stranger's comment or review is no part of what the title above it names."""
        is_part = self.parent and not self.is_listed and self.written_by[:1] == self.parent.written_by[:1]
        return self.titles[:_LABELS] + (self.parent.called if self.parent and is_part else [])

    def note(self, key: str, value: str) -> None:
        value = value.strip()
        if value and len(value) <= _LONGEST_LABEL:
            if self.is_author and self.parent:
                self.parent.authors.append(value)
            elif _AUTHOR_KEY.fullmatch(key := key.lower()):
                self.authors.append(value)
            elif _TITLE_KEY.fullmatch(key):
                self.titles.append(value)


class Field(NamedTuple):
    text: str
    record: Record
    speaker: str = ""  # the word before a colon, which may be a name or a heading


def plain(text: str) -> str:
    """Without the escapes of JSON, YAML and Python."""
    return _ESCAPE.sub(_character, unescaped(text)) if "\\" in text else text


def _character(found: re.Match) -> str:
    if found[1]:
        return bytes.fromhex(found[1] + found[2]).decode("utf-16-be", "replace")
    return found[5] or chr(int(found[3] or found[4], 16))


def fields_of(text: str) -> list[Field]:
    """
    >>> found = fields_of('[{"text": "Call me.", "user": {"login": "ann"}}, {"text": "No.", "by": "Bo"}]')
    >>> [(each.text, each.record.written_by) for each in found if each.text.endswith(".")]
    [('Call me.', ['ann']), ('No.', ['Bo'])]
    """
    return list(_scan(text, Record(), 0))


def _scan(text: str, record: Record, depth: int) -> Iterator[Field]:
    """`depth` counts the texts that this one is quoted in."""
    if _QUOTED_JSON.match(text) and text.rstrip().endswith('"'):
        text = re.sub(r'\\(["\\])', r"\1", text.strip()[1:-1])
    start = 0
    while depth < _DEEPEST_QUOTE and (opening := _OPENING.search(text, start)):
        yield from _lines(text[start : opening.end()], record, depth)
        start = yield from _brackets(text, opening.end(), record, depth)
    yield from _lines(text[start:], record, depth)


def _brackets(text: str, start: int, outer: Record, depth: int) -> Generator[Field, None, int]:
    """From the bracket at `start` to the one that closes it. Returns where that ends."""
    within, key = [outer], ""
    for token in _TOKEN.finditer(text, start):
        record = within[-1]
        if token["open"]:
            if len(within) < _DEEPEST and token["open"] != "[":
                is_author = bool(_AUTHOR_KEY.fullmatch(key.lower()))
                record = Record(record, depth > 0, is_author, titles=[key] if key and not key.islower() else [])
            elif len(within) < _DEEPEST and key.lower() in _OPINIONS:
                record = Record(record, is_listed=True)
            within.append(record)
        elif token["close"]:
            within.pop()
            key = ""
            if len(within) == 1:
                return token.end()
        elif token["key"] or token["keyword"]:
            key = token["keyword"] or token["string"]
            yield Field(plain(key), record)
        else:
            value = plain(token["string"] if token["quote"] else token["bare"])
            record.note(key, value)
            if len(value) > _LONGEST_PLAIN_VALUE:
                yield from _scan(value, Record(record, is_quoted=True), depth + 1)
            else:
                yield Field(value, record)
    return len(text)


def _lines(text: str, outer: Record, depth: int) -> Iterator[Field]:
    """YAML, the headers of emails, and the lines of a chat."""
    within: list[tuple[int, Record, set[str]]] = []  # the open records, each with its indent and its keys
    start, record, key, speaker = 0, outer, "", ""
    for line in _KEY_LINE.finditer(text) if ":" in text or " commented" in text else ():
        indent, value = len(line["indent"]) + len(line["dash"] or ""), text[start : line.start()]
        if within and indent > within[-1][0] and key.islower() and value.strip() and not line["dash"]:
            continue  # YAML wraps a long value so
        yield from _value(key, value, record, speaker)
        author, name = line["by"] or line["writer"], line["key"] or "by"
        while within and (
            indent < within[-1][0] or (indent == within[-1][0] and (line["dash"] or name in within[-1][2]))
        ):
            within.pop()
        if not within or indent > within[-1][0]:
            is_author = bool(within and not value.strip() and _AUTHOR_KEY.fullmatch(key))
            within.append((indent, Record(within[-1][1] if within else outer, depth > 0, is_author), set()))
        _, record, keys = within[-1]
        keys.add(name)
        record.authors += [author] if author else []
        key, speaker = ("", "") if author else (name, name)
        # A heading such as "Warning:" is a part of its sentence.
        is_heading = not (author or name.islower() or _AUTHOR_KEY.fullmatch(name.lower()))
        start = line.start("key") if is_heading else line.end()
        if not is_heading:
            yield Field(line[0], record)
    yield from _value(key, text[start:], record, speaker)


def _value(key: str, text: str, record: Record, speaker: str) -> Iterator[Field]:
    if text.strip():
        text = plain(text)
        record.note(key, text.strip().removeprefix(f"{key}:").partition("\n")[0])
        yield Field(text, record, speaker)
