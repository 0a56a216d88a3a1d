"""`search` and `show`."""

import json
import logging
import re
import textwrap
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from ..bounds import Count, Natural, one_of, require
from ..errors import InputError
from ..formats.text import DEFAULT_ENCODING, printable, read_lines
from . import options
from .terminal import open_results, progress

if TYPE_CHECKING:
    from ..conversations.search.index import Model
    from ..formats.chats.conversation import Conversation

log = logging.getLogger(__name__)

_SECONDS_A_DAY = 86_400
_DEEPEST_INDENT = 12


def search(
    database: options.Database,
    text: Annotated[str | None, Argument(metavar="QUERY", help="What to look for.")] = None,
    model: options.TextModel = "all-MiniLM-L6-v2",
    top: Annotated[int, Option("--top", "-k", help="How many messages to print.")] = 10,
    as_json: Annotated[bool, Option("--json", help="Print a JSON line for each message.")] = False,
    query: options.Query = None,
    device: options.Device = None,
    queries: Annotated[Path | None, Option(help="A file with a query a line, in place of QUERY.")] = None,
    mode: Annotated[str, Option(help="hybrid, vector alone, or keyword, which loads no model.")] = "hybrid",
    since: Annotated[str | None, Option(help="Only messages from this date or time on.")] = None,
    until: Annotated[str | None, Option(help="Only messages up to the end of this date, or before this time.")] = None,
    role: Annotated[str | None, Option(help="Only messages of this role or speaker.")] = None,
    source: Annotated[str | None, Option(help="Only conversations from this kind of export, such as claude.")] = None,
    context: Annotated[int, Option(help="Also show this many turns before and after each hit.")] = 0,
    encoding: options.Encoding = DEFAULT_ENCODING,
) -> None:
    """Print the messages that best answer a query, with their date, their conversation and their place in it.

    \b
    Example:
      nearkin search "move my booking" --database conversations.db --since 2025-01-01 --context 1
    """
    require("--top", top, Count)
    require("--context", context, Natural)
    require("--mode", mode, one_of(("hybrid", "vector", "keyword")))
    asked, times = _queries(text, queries, encoding), _times(since, until)
    from ..conversations.database import require_messages

    require_messages(database, query)
    from ..conversations.search.hits import Hits
    from ..conversations.search.index import indexed
    from ..conversations.search.ranking import Filters, KeywordRanker, Ranker
    from ..formats.chat_message import ChatMessage

    loaded = None if mode == "keyword" else _model(model, device)
    filters = Filters(*times, role and ChatMessage(role, None).role, source)
    with ExitStack() as stack:
        with progress("Indexing", None) as advance:
            connection = stack.enter_context(indexed(database, query, loaded, advance))
        ranker = Ranker(connection, filters, loaded, mode == "hybrid") if loaded else KeywordRanker(connection, filters)
        hits = Hits(connection, context)
        answers = [[hits.describe(each, wanted) for each in ranker.rank(wanted, top)] for wanted in asked.values()]
    # The database is closed by now, so a pager that is left open keeps no import waiting.
    with open_results(None) as stream:
        for (number, wanted), found in zip(asked.items(), answers, strict=True):
            if not found:
                log.info("No message matches %r%s.", wanted, "" if filters == Filters() else " and the filters")
            stream.write("" if as_json or queries is None else printable(f"\n# {wanted}\n"))
            for hit in found:
                hit |= {} if queries is None else {"query": number}
                stream.write(json.dumps(hit, ensure_ascii=False) + "\n" if as_json else printable(_shown(hit)))


def _model(name: str, device: str | None) -> "Model":
    from ..conversations.model import SentenceTransformerICP
    from ..conversations.search.index import Model

    # The encoder's own vectors. The structure projection would favour messages that stand where a query would.
    return Model.of(SentenceTransformerICP.for_inference(name, device).encoder)


def _queries(text: str | None, file: Path | None, encoding: str) -> dict[int, str]:
    """By their 0-based lines."""
    if text is not None and file is not None:
        raise InputError("Give QUERY or --queries, not both.")
    lines = [text or ""] if file is None else read_lines(file, encoding)
    if not (asked := {number: line for number, line in enumerate(lines) if line.strip()}):
        raise InputError("The query is empty. Say what to look for.")
    return asked


def _times(since: str | None, until: str | None) -> tuple[float | None, float | None]:
    from ..formats.chats.times import seconds_of

    if year := next((each for each in (since, until) if each and re.fullmatch(r"\s*\d{1,6}\s*", each)), None):
        raise InputError(f"{year!r} gives no whole date. Write one as 2024-03-02.")
    begins, ends = seconds_of(since), seconds_of(until)
    is_a_day = ends is not None and ends % _SECONDS_A_DAY == 0 and ":" not in str(until)
    return begins, ends + _SECONDS_A_DAY if ends is not None and is_a_day else ends


def _shown(hit: dict[str, Any]) -> str:
    title = f"{hit['title']} ({hit['conversation_id']})" if hit["title"] else hit["conversation_id"]
    place = f"message {hit['position']} of {hit['messages']}, depth {hit['depth']}, {hit['role']}"
    about = "".join(
        f", {' '.join(part.split())}" for part in (hit["speaker"], hit["date"] and hit["date"][:10]) if part
    )
    before, after = (
        [_wrapped(f"{turn['speaker'] or turn['role']}: {turn['text'][:200]}", "     | ") for turn in hit.get(side, [])]
        for side in ("before", "after")
    )
    heading = f"{hit['relevance']:.3f}  {' '.join(title.split())}: {place}{about}"
    return "\n".join([heading, *before, _wrapped(hit["passage"], " " * 7), *after, ""])


def _wrapped(text: str, margin: str) -> str:
    return textwrap.indent(textwrap.fill(" ".join(text.split()), 100), margin)


def show(
    conversation: Annotated[str, Argument(help="Its id, as search prints it, or its title.")],
    database: options.Database,
    query: options.Query = None,
) -> None:
    """Print a conversation with its branches.

    \b
    Example:
      nearkin show 6f1c0a52 --database conversations.db
    """
    from ..conversations.database import find_conversations

    found = find_conversations(database, query, conversation)
    if not found:
        raise InputError(f"{database} has no conversation {conversation!r}. Take its id from nearkin search.")
    if len(found) > 1:
        raise InputError(f"{conversation!r} may be {' or '.join(each.id for each in found)}. Give a whole id.")
    for line in _lines(found[0]):
        print(printable(line))


def _lines(conversation: "Conversation") -> Iterator[str]:
    """Depth first. Only a fork indents, so that a long thread stays at the margin."""
    from ..conversations.tree import parent_places
    from ..formats.chats.times import date_of

    yield f"{conversation.title or 'No title'} ({conversation.id}, from {conversation.source})"
    replies = defaultdict(list)
    for place, parent in enumerate(parent_places(conversation.messages)):
        replies[parent].append(place)

    def below(parent: int, indent: int) -> list[tuple[int, int, str]]:
        count = len(replies[parent])
        return [
            (place, indent + (count > 1), f", branch {number} of {count}" if count > 1 else "")
            for number, place in reversed(list(enumerate(replies[parent], start=1)))
        ]

    waiting = below(-1, 0)
    while waiting:
        place, indent, branch = waiting.pop()
        message, margin = conversation.messages[place], "| " * min(indent, _DEEPEST_INDENT)
        about = ", ".join(filter(None, (message.speaker or message.role, date_of(message.time))))
        answers = f", in reply to {message.parent}" if branch and message.parent else ""
        yield f"{margin}\n{margin}[{message.id}] {about}{branch}{answers}"
        yield textwrap.indent(message.text, f"{margin}  ", lambda line: True)
        waiting += below(place, indent)
