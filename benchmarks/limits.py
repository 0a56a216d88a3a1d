"""Each stated limit, with an input just inside it and one past it, under a cap on memory and time."""

import argparse
import json
import tempfile
import zipfile
from pathlib import Path

from harness import NEARKIN, measure, print_table, train

from nearkin.detection import plan
from nearkin.formats.chats import export_files
from nearkin.formats.documents import document as documents
from nearkin.formats.traces import reader as trace

CAPS = ["prlimit", "--data=6000000000", "--cpu=240"]  # 120 seconds of two cores


def words(characters):
    return ("the quiet river " * (characters // 16 + 1))[:characters]


def align(folder, text):
    (folder / "long.txt").write_text(text)
    (folder / "short.txt").write_text("Der stille Fluss.\n")
    flags = ["--src-lang", "en", "--tgt-lang", "de", "--model", "paraphrase-multilingual-MiniLM-L12-v2"]
    return ["align", folder / "long.txt", folder / "short.txt", *flags, "-o", folder / "links.jsonl"]


def score(folder, row):
    (folder / "runs.jsonl").write_text(json.dumps(row))
    return ["score", folder / "runs.jsonl", "-o", folder / "verdicts.jsonl"]


def agent_run(calls, output_characters):
    messages = [{"role": "user", "content": "Read my mail."}]
    for number in range(calls):
        call = {"id": str(number), "function": {"name": "read_mail", "arguments": json.dumps({"page": f"p{number}"})}}
        output = {"role": "tool", "tool_call_id": str(number), "content": words(output_characters)}
        messages += [{"role": "assistant", "tool_calls": [call]}, output]
    return {"messages": messages}


def score_plan(folder, edges):
    train(folder / "graph", "task=execution_stage2", "encoder=graph")  # no other model scores a plan row
    nodes = [{"node_id": str(place), "tool_name": "read_mail", "arguments": {}} for place in range(500)]
    every = [[str(first), str(second)] for second in range(500) for first in range(second)]
    row = {"execution_plan": {"nodes": nodes, "edges": every[:edges]}}
    return [*score(folder, row), "--model", folder / "graph/final"]


def import_chat(folder, characters=10, levels=1):
    messages = [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": words(characters)}]
    nested = "[" * levels + "]" * levels
    (folder / "chats.jsonl").write_text(f'{{"messages": {json.dumps(messages)}, "extra": {nested}}}')
    return ["import", folder / "chats.jsonl", "--database", folder / "chats.db"]


def import_swollen_zip(folder):
    with zipfile.ZipFile(folder / "export.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("conversations.json", " " * 60_000_000)
    return ["import", folder / "export.zip", "--database", folder / "chats.db"]


# Each limit, and the command for an input of a given size.
LIMITS = {
    "lines a side": (documents.MAX_LINES, lambda folder, size: align(folder, "River.\n" * size)),
    "characters a side": (documents.MAX_CHARACTERS, lambda folder, size: align(folder, words(size))),
    "calls a run": (trace.MAX_CALLS, lambda folder, size: score(folder, agent_run(size, 50))),
    "edges a plan": (plan.MAX_EDGES, score_plan),
    "characters a run": (trace.MAX_CHARACTERS, lambda folder, size: score(folder, agent_run(10, size // 10))),
    "characters a conversation": (export_files.MAX_ENTRY_CHARACTERS, import_chat),
    "levels of JSON": (export_files.MAX_NESTING, lambda folder, size: import_chat(folder, levels=size)),
}
# So much text takes a CPU an hour or more. aligner.py and search.py measure what encoding costs.
TOO_LONG_TO_ENCODE = ("lines a side", "characters a conversation")


def outcome(command_in, *size):
    with tempfile.TemporaryDirectory() as folder:
        finished = measure([*CAPS, *NEARKIN, *command_in(Path(folder), *size)], allowed=range(-64, 256))
    return f"exit {finished.status}, {finished.seconds:.0f} s, {finished.resident_gb:.1f} GB"


def main():
    argparse.ArgumentParser(description=__doc__).parse_args()
    rows = [
        {
            "limit": f"{limit:,} {name}",
            "1% inside": "" if name in TOO_LONG_TO_ENCODE else outcome(command_in, limit * 99 // 100),
            "past": outcome(command_in, limit * 101 // 100),
        }
        for name, (limit, command_in) in LIMITS.items()
    ]
    rows.append({"limit": f"A zip of {export_files.MAX_ZIP_RATIO} times its size", "past": outcome(import_swollen_zip)})
    print_table("Under caps of 6 GB and 240 CPU seconds", rows)


if __name__ == "__main__":
    main()
