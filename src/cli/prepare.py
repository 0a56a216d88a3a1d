"""`nearkin prepare`."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Option

from ..bounds import Count, Natural, Share, between, require
from ..defaults import defaults_of
from ..errors import InputError
from ..storage.atomic import require_unused
from . import options

log = logging.getLogger(__name__)

_DEFAULTS = defaults_of("data/conversations")


def prepare(
    database: options.Database,
    output_dir: Annotated[Path, Option(help="A new folder for the five files.")],
    min_similarity: Annotated[float, Option(help="Leave out pairs whose label is lower.")] = 0.0,
    max_similarity: Annotated[float, Option(help="Leave out pairs whose label is higher.")] = 1.0,
    sample_rate: Annotated[float, Option(help="The chance that a pair within a conversation is kept.")] = _DEFAULTS[
        "sample_rate"
    ],
    negative_ratio: Annotated[float, Option(help="The share of pairs that span two conversations.")] = _DEFAULTS[
        "negative_ratio"
    ],
    train_split: Annotated[float, Option(help="The share of conversations for training.")] = 0.8,
    val_split: Annotated[float, Option(help="The share for validation. The rest is for testing.")] = 0.1,
    max_pairs: Annotated[int, Option(help="The most pairs from within one conversation.")] = _DEFAULTS["max_pairs"],
    weights: Annotated[tuple[float, float, float, float], Option(help="Of x, y, z and t in the label.")] = (
        0.4,
        0.2,
        0.2,
        0.2,
    ),
    model: Annotated[str, Option(help="The frozen encoder that gives z, where a query does not.")] = "all-MiniLM-L6-v2",
    seed: Annotated[int, Option(help="Decides the splits and the pairs.")] = 0,
    query: options.Query = None,
    device: options.Device = None,
) -> None:
    """Write a database's labelled pairs and triplets as the published recipe's files.

    \b
    Example:
      nearkin prepare --database conversations.db --output-dir prepared
    """
    shares = {
        "min-similarity": min_similarity,
        "sample-rate": sample_rate,
        "train-split": train_split,
        "val-split": val_split,
    }
    for name, share in shares.items():
        require(f"--{name}", share, Share)
    require("--max-similarity", max_similarity, between(min_similarity, 1))
    require("--negative-ratio", negative_ratio, between(0, 0.99))
    require("--max-pairs", max_pairs, Count)
    require("--seed", seed, Natural)
    if train_split + val_split > 1 + 1e-9:
        raise InputError("--train-split and --val-split add up to more than 1. Lower one of them.")
    require_unused(output_dir)
    from ..conversations.database import read_messages

    messages = read_messages(database, query)
    from ..conversations.messages import frozen_encoder
    from ..conversations.pairs import PairSettings, split_conversations
    from ..conversations.prepared import write_prepared

    settings = PairSettings(weights, sample_rate, negative_ratio, max_pairs, min_similarity, max_similarity)
    splits = split_conversations(messages, val_split, round(1 - train_split - val_split, 9), seed)
    messages.measure_consistency(lambda: frozen_encoder(model, device))
    stats = write_prepared(output_dir, messages, splits, settings, seed)
    for name, split in stats["splits"].items():
        log.info("%s: %d conversations, %d pairs", name, split["conversations"], split["pairs"])
    log.info("Triplets: %d. The files are in %s", stats["triplets"], output_dir)
