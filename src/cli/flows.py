"""`nearkin flows`."""

import json
import logging
from pathlib import Path
from typing import Annotated

from typer import Option

from ..bounds import Seed, Whole, between, require
from ..formats.outputs import format_named_by
from ..formats.overwriting import require_free_outputs
from . import options
from .terminal import open_results, progress

log = logging.getLogger(__name__)


def flows(
    database: options.Database,
    model: options.TextModel = "all-MiniLM-L6-v2",
    states: options.States = 20,
    output: Annotated[
        Path | None, Option("--output", "-o", help="A .html page, or .jsonl with each message's state.")
    ] = None,
    seed: int = 0,
    query: options.Query = None,
    device: options.Device = None,
) -> None:
    """Group the messages into states, and draw how conversations move between them.

    \b
    Example:
      nearkin flows --database conversations.db --model runs/ircp/final --states 20 -o flows.html
    """
    require("--states", states, between(2, 200, Whole))
    require("--seed", seed, Seed)
    require_free_outputs([output], [database])
    chosen = format_named_by(output, ("html", "jsonl"), "jsonl")
    from ..conversations.database import read_messages

    messages = read_messages(database, query)
    from ..conversations.embedding import vectors_of
    from ..conversations.flows import summarise
    from ..conversations.model import SentenceTransformerICP
    from ..conversations.states import find_states
    from ..reports.flows import write_flows

    loaded = SentenceTransformerICP.load(model, device)
    with progress("Encoding", len(messages)) as advance:
        found = find_states(messages, vectors_of(messages, loaded, advance), states, seed)
    with open_results(output) as stream:
        if chosen == "html":
            write_flows(summarise(messages, found), len(messages.conversations), len(messages), stream)
        else:
            for number, message, state in zip(
                messages.conversation.tolist(), messages.rows, found.of_messages, strict=True
            ):
                row = {
                    "conversation_id": messages.conversations[number].id,
                    "message_id": message.id,
                    "state": int(state),
                }
                stream.write(json.dumps(row, ensure_ascii=False) + "\n")
    log.info("Grouped %d messages into %d states.", len(messages), found.of_messages.max() + 1)
