"""`nearkin embed`."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Option

from ..formats.outputs import format_named_by
from ..formats.overwriting import require_free_outputs
from . import options
from .terminal import progress

log = logging.getLogger(__name__)


def embed(
    database: options.Database,
    output: Annotated[Path, Option("--output", "-o", help="The Parquet file to write.")],
    model: options.TextModel = "all-MiniLM-L6-v2",
    query: options.Query = None,
    device: options.Device = None,
) -> None:
    """Write each message's vector and coordinates to Parquet.

    \b
    Example:
      nearkin embed --database conversations.db --model runs/ircp/final -o messages.parquet
    """
    require_free_outputs([output], [database])
    format_named_by(output, ["parquet"], "parquet")
    from ..conversations.database import read_messages

    messages = read_messages(database, query)
    from ..conversations.embedding import write_embeddings
    from ..conversations.model import SentenceTransformerICP

    loaded = SentenceTransformerICP.load(model, device)
    messages.measure_consistency(lambda: loaded.z_encoder(device))
    with progress("Encoding", len(messages)) as advance:
        write_embeddings(output, messages, loaded, advance)
    log.info("Wrote %d messages to %s", len(messages), output)
