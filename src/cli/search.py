"""`nearkin search`."""

import json
import textwrap
from typing import Annotated

from typer import Argument, Option

from ..errors import InputError, require_number
from . import options
from .terminal import open_results, printable, progress


def search(
    text: Annotated[str, Argument(metavar="QUERY", help="What to look for.")],
    database: options.Database,
    model: options.TextModel = "all-MiniLM-L6-v2",
    top: Annotated[int, Option("--top", "-k", help="How many messages to print.")] = 10,
    as_json: Annotated[bool, Option("--json", help="Print a JSON line for each message.")] = False,
    query: options.Query = None,
    device: options.Device = None,
) -> None:
    """Print the messages nearest to a query, with their conversation and their place in it.

    \b
    Example:
      nearkin search "move my booking" --database conversations.db --model runs/ircp/final
    """
    require_number("--top", top, 1, whole=True)
    if not text.strip():
        raise InputError("The query is empty. Say what to look for.")
    from ..conversations.database import read_messages

    messages = read_messages(database, query)
    from ..conversations.embedding import nearest_messages
    from ..conversations.model import SentenceTransformerICP

    loaded = SentenceTransformerICP.load(model, device)
    with progress("Encoding", len(messages)) as advance:
        hits = nearest_messages(text, messages, loaded, top, advance)
    for hit in hits:
        if as_json:
            with open_results(None) as stream:
                stream.write(json.dumps(hit, ensure_ascii=False) + "\n")
            continue
        title = f"{hit['title']} ({hit['conversation_id']})" if hit["title"] else hit["conversation_id"]
        place = f"message {hit['position']} of {hit['messages']}, depth {hit['depth']}, {hit['role']}"
        print(printable(f"{hit['score']:.3f}  {' '.join(title.split())}: {place}"))
        print(printable(textwrap.indent(textwrap.fill(" ".join(hit["text"].split())[:400], 100), " " * 7)))
