"""`import`, `prepare`, `embed`, `flows` and `evaluate ircp`."""

import json
import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..bounds import Count, Natural, Seed, Share, Whole, between, require
from ..defaults import defaults_of
from ..errors import InputError
from ..formats.outputs import format_named_by
from ..formats.overwriting import require_free_outputs
from ..formats.text import DEFAULT_ENCODING, printable
from ..storage.atomic import require_unused
from . import options
from .terminal import open_results, print_figures, progress

log = logging.getLogger(__name__)

_DEFAULTS = defaults_of("data/conversations")
_RATE, _RATIO, _WEIGHTS = _DEFAULTS["sample_rate"], _DEFAULTS["negative_ratio"], tuple(_DEFAULTS["weights"])
_States = Annotated[int, Option(help="How many states to group the messages into, over all roles.")]


def import_(
    exports: Annotated[list[Path], Argument(help="Chat exports: zips, folders, JSON or JSON Lines.")],
    database: options.Database,
    model: Annotated[
        str | None, Option(help="The frozen encoder that gives z. Default: the database's, else all-MiniLM-L6-v2.")
    ] = None,
    encoding: options.Encoding = DEFAULT_ENCODING,
    device: options.Device = None,
    replace: Annotated[bool, Option("--replace", help="Remove stored messages that a newer export lacks.")] = False,
    recompute: Annotated[bool, Option("--recompute", help="Measure every stored z again, with --model.")] = False,
) -> None:
    """Store chat exports in a SQLite database.

    Reads ChatGPT, Claude, LibreChat, Open WebUI, Telegram, Discord, Slack, ConvoKit, OpenAssistant, ShareGPT, OpenAI
    messages and flat message rows. Everything named goes in, or nothing does.

    \b
    Example:
      nearkin import export.zip --database conversations.db
    """
    from ..conversations.importing import import_exports

    with progress("Importing", None) as advance:
        report = import_exports(exports, database, encoding, model, device, advance, replace, recompute)
    for export, counts in report.items():
        print(printable(export))
        for what, number in sorted(counts.items(), key=lambda entry: (entry[0].startswith("left out"), entry[0])):
            print(f"  {number:>9,}  {what}")


def prepare(
    database: options.Database,
    output_dir: Annotated[Path, Option(help="A new folder for the five files.")],
    min_similarity: Annotated[float, Option(help="Leave out pairs whose label is lower.")] = 0.0,
    max_similarity: Annotated[float, Option(help="Leave out pairs whose label is higher.")] = 1.0,
    sample_rate: Annotated[float, Option(help="The chance that a pair within a conversation is kept.")] = _RATE,
    negative_ratio: Annotated[float, Option(help="The share of pairs that span two conversations.")] = _RATIO,
    train_split: Annotated[float, Option(help="The share of conversations for training.")] = 0.8,
    val_split: Annotated[float, Option(help="The share for validation. The rest is for testing.")] = 0.1,
    max_pairs: Annotated[int, Option(help="The most pairs from within one conversation.")] = _DEFAULTS["max_pairs"],
    weights: Annotated[tuple[float, float, float, float], Option(help="Of x, y, z and t in the label.")] = _WEIGHTS,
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
    shares = (min_similarity, sample_rate, train_split, val_split)
    for flag, share in zip(("--min-similarity", "--sample-rate", "--train-split", "--val-split"), shares, strict=True):
        require(flag, share, Share)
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

    loaded = SentenceTransformerICP.for_inference(model, device)
    messages.measure_consistency(lambda: loaded.z_encoder(device))
    with progress("Encoding", len(messages)) as advance:
        write_embeddings(output, messages, loaded, advance)
    log.info("Wrote %d messages to %s", len(messages), output)


def flows(
    database: options.Database,
    model: options.TextModel = "all-MiniLM-L6-v2",
    states: _States = 20,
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
    from ..conversations.flows.states import find_states
    from ..conversations.flows.summary import summarise
    from ..conversations.model import SentenceTransformerICP
    from ..reports.flows import write_flows

    loaded = SentenceTransformerICP.for_inference(model, device)
    with progress("Encoding", len(messages)) as advance:
        found = find_states(messages, vectors_of(messages, loaded, advance), states, seed)
    with open_results(output) as stream:
        if chosen == "html":
            write_flows(summarise(messages, found), len(messages.conversations), len(messages), stream)
        else:
            for name, message, state in zip(messages.conversation_ids(), messages.rows, found.of_messages, strict=True):
                row = {"conversation_id": name, "message_id": message.id, "state": int(state)}
                stream.write(json.dumps(row, ensure_ascii=False) + "\n")
    log.info("Grouped %d messages into %d states.", len(messages), found.of_messages.max() + 1)


def evaluate(
    data: Annotated[list[Path] | None, Argument(help="A database, or pair files.")] = None,
    model: options.TextModel = "all-MiniLM-L6-v2",
    database: Annotated[Path | None, Option(help="The database, if it is not given as DATA.")] = None,
    everything: Annotated[bool, Option("--all", help="Also use conversations that the model has seen.")] = False,
    base: Annotated[str | None, Option(help="The frozen encoder. Default: the one that the model began as.")] = None,
    query: options.Query = None,
    as_json: options.AsJson = False,
    encoding: options.Encoding = DEFAULT_ENCODING,
    device: options.Device = None,
    acts: Annotated[Path | None, Option(help="Dialogue acts of the messages, to compare the states with.")] = None,
    states: _States = 20,
) -> None:
    """Spearman, Pearson, coordinate error and reply retrieval, beside the frozen encoder.

    Only the conversations that the model was neither trained nor selected on are used.

    \b
    Example:
      nearkin evaluate ircp conversations.db --model runs/ircp/final
    """
    if not (paths := [*(data or []), *([database] if database else [])]):
        raise InputError("No data is named. Give a database or pair files.")
    require("--states", states, between(2, 200, Whole))
    from ..conversations.evaluation import compare_with_frozen

    columns = compare_with_frozen(paths, model, base, everything, query, encoding, device, acts, states)
    print_figures(as_json, {**columns["model"], "frozen": columns.get("frozen", {})}, columns)
