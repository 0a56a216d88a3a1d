"""What `search` finds for QMSum's queries and for exact quotes, and what it costs on 100,000 messages."""

import gzip
import json
import random
import statistics
import time

from harness import NEARKIN, argument_parser, measure, print_table

from nearkin import SentenceTransformerICP
from nearkin.conversations.database import read_messages
from nearkin.conversations.importing import import_exports
from nearkin.conversations.messages import DEFAULT_ENCODER
from nearkin.conversations.search.hits import Hits
from nearkin.conversations.search.index import Model, indexed
from nearkin.conversations.search.ranking import Filters, KeywordRanker, Ranker

MODES = ("hybrid", "vector", "keyword")
EXPORTS = ("ubuntu_irc.messages", "oasst1_en.messages", "sgd.openai")
QUOTES, WORDS_A_QUOTE, LONG = 200, 10, 1000
SIZES = (10_000, 100_000)


def searched(database, encoder, queries, mode, top):
    model = Model.of(encoder)
    with indexed(database, None, model, lambda count: None) as connection:
        if mode == "keyword":
            ranker = KeywordRanker(connection, Filters())
        else:
            ranker = Ranker(connection, Filters(), model, mode == "hybrid")
        hits = Hits(connection)
        return [[hits.describe(each, query) for each in ranker.rank(query, top)] for query in queries]


def meetings(data, encoder, work):
    """A query is meant for its own meeting, so each meeting is a database."""
    with gzip.open(data / "conversations/qmsum.dev.questions.jsonl.gz", "rt", encoding="utf-8") as stream:
        questions = [*map(json.loads, stream)]
    with gzip.open(data / "conversations/qmsum.dev.messages.jsonl.gz", "rt", encoding="utf-8") as stream:
        messages = [{"speaker": row.pop("author"), **row} for row in map(json.loads, stream)]
    found = {mode: [] for mode in MODES}
    for name in dict.fromkeys(each["conversation_id"] for each in questions):
        export, database = work / f"{name}.jsonl", work / f"{name}.db"
        export.write_text("".join(json.dumps(row) + "\n" for row in messages if row["conversation_id"] == name))
        import_exports([export], database, "utf-8")
        asked = [each for each in questions if each["conversation_id"] == name]
        for mode in MODES:
            for each, hits in zip(
                asked, searched(database, encoder, [q["query"] for q in asked], mode, 10), strict=True
            ):
                right = sum(hit["message_id"] in each["message_ids"] for hit in hits)
                found[mode].append((right > 0, right / len(each["message_ids"]), right / 10))
    columns = ("a marked message is found", "recall", "precision")
    rows = [
        {"mode": mode} | dict(zip(columns, map(statistics.fmean, zip(*found[mode], strict=True)), strict=True))
        for mode in MODES
    ]
    print_table(f"The ten best hits for QMSum's {len(questions)} queries", rows)


def quotations(database, encoder):
    rng, quotes = random.Random(0), []
    for text in rng.sample([text for text in read_messages(database).texts if len(text) > LONG], QUOTES):
        words = text.split()
        last = len(words) - rng.randrange(20)
        quotes.append((" ".join(words[last - WORDS_A_QUOTE : last]), text))
    rows = []
    for mode in MODES:
        found = searched(database, encoder, [quote for quote, _ in quotes], mode, 1)
        first = [bool(hits) and hits[0]["text"] == text for (_, text), hits in zip(quotes, found, strict=True)]
        rows.append({"mode": mode, "quoted message first": statistics.fmean(first)})
    print_table(f"{QUOTES} quotes from the ends of long messages", rows)


def short_messages(database, count, file):
    texts, rng = [text for text in read_messages(database).texts if len(text) < 120], random.Random(0)
    with file.open("w", encoding="utf-8") as stream:
        for number in range(count):
            row = {"conversation_id": number // 20, "message_id": number % 20, "text": f"{rng.choice(texts)} {number}"}
            stream.write(json.dumps(row) + "\n")
    return file


def costs(database, encoder, work):
    def import_seconds(count):
        export, made = short_messages(database, count, work / f"{count}.jsonl"), work / f"{count}.db"
        made.unlink(missing_ok=True)
        return measure([*NEARKIN, "import", export, "--database", made]).seconds

    # A command on 20 messages gives the time that it takes to start and to load the model.
    start, small, _ = map(import_seconds, (20, *SIZES))
    query, large = "how do I resize a partition", work / f"{SIZES[1]}.db"
    began = time.perf_counter()
    searched(large, encoder, [query], "hybrid", 10)
    row = {f"import {SIZES[0]:,}, s": small - start, f"search {SIZES[1]:,}, s": time.perf_counter() - began}
    row["that search, peak GB"] = measure([*NEARKIN, "search", query, "--database", large]).resident_gb
    print_table("Without the start and the model's loading", [row])


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--parts", nargs="+", choices=("quality", "costs"), default=("quality", "costs"))
    arguments = parser.parse_args()
    work = arguments.work / "search"
    exports = [arguments.data / f"conversations/{name}.jsonl.gz" for name in EXPORTS]
    measure([*NEARKIN, "import", *exports, "--database", work / "all.db"])
    encoder = SentenceTransformerICP.load(DEFAULT_ENCODER).encoder
    if "quality" in arguments.parts:
        meetings(arguments.data, encoder, work)
        quotations(work / "all.db", encoder)
    if "costs" in arguments.parts:
        costs(work / "all.db", encoder, work)


if __name__ == "__main__":
    main()
