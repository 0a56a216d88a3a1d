"""`nearkin show`."""

import textwrap
from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

from typer import Argument

from ..errors import InputError
from . import options
from .terminal import printable

if TYPE_CHECKING:
    from ..formats.chats.conversation import Conversation

_DEEPEST_INDENT = 12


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
    from ..conversations.dates import date_of
    from ..conversations.tree import parent_places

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
