"""The gold sets that `data.dev` and `data.test` name, and those that are constructed from sentence pairs."""

import logging
import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..bounds import between, require
from ..errors import InputError
from ..formats.documents.document import Document, Link, read_documents
from ..formats.documents.memories import MEMORY_SUFFIXES
from ..formats.documents.sentence_pairs import PairReader
from ..formats.paths import fingerprint, format_suffix
from ..formats.rows import read_json_rows
from ..formats.tables import TABLE_SUFFIXES

log = logging.getLogger(__name__)

_PAIRS_CONSTRUCTED = 1000
# How often each (source lines, target lines) shape is drawn.
_SHAPES: Mapping[tuple[int, int], int] = {
    (1, 1): 56,
    (1, 2): 12,
    (2, 1): 12,
    (1, 3): 3,
    (3, 1): 3,
    (1, 0): 7,
    (0, 1): 7,
}


@dataclass
class GoldSet:
    name: str
    documents: list[Document]
    del_cost: float | None = None


def constructed_set(
    name: str, pairs: list[tuple[str, str]], languages: tuple[str, str], del_cost: float | None = None
) -> GoldSet:
    log.info(
        "There is no gold for %s, so documents are constructed from its pairs, by joining and dropping lines.", name
    )
    return GoldSet(name, construct_documents(pairs[:_PAIRS_CONSTRUCTED], languages, seed=0), del_cost)


def read_gold_sets(split: str, spec: Any, reader: PairReader) -> tuple[list[GoldSet], list[tuple[str, str]], str]:
    """A set for each file; the pairs of those files that held pairs in place of documents; a fingerprint."""
    sets: list[GoldSet] = []
    all_pairs: list[tuple[str, str]] = []
    files: list[Path] = []
    for entry in spec if isinstance(spec, list | tuple) else [spec]:
        entry = entry if isinstance(entry, dict) else {"path": entry}
        if "path" not in entry or entry.keys() - {"path", "del_cost"}:
            raise InputError(f"data.{split} has the entry {entry}. Write it as {{path: gold.jsonl, del_cost: 0.45}}.")
        if (del_cost := entry.get("del_cost")) is not None:
            require(f"del_cost in data.{split}", del_cost, between(-100, 100))
        for file in reader.find(entry["path"]):
            name = Path(file.name.removesuffix(".gz")).stem
            name += f"-{len(sets) + 1}" if any(each.name == name for each in sets) else ""
            files += reader.parts_of(file)
            if _holds_documents(file, reader):
                sets.append(GoldSet(name, read_documents(file, None, reader.encoding, gold=True), del_cost))
            else:
                pairs = [pair for pair in reader.read(file) if all(pair)]
                all_pairs += pairs
                sets.append(constructed_set(name, pairs, reader.languages, del_cost))
            if not any(document.links for document in sets[-1].documents):
                raise InputError(f"{file} holds no link and no pair. Name a gold file in data.{split}.")
    return sets, all_pairs, fingerprint(files)


def _holds_documents(file: Path, reader: PairReader) -> bool:
    if format_suffix(file) not in (".jsonl", ".json", ".ndjson"):
        holds_pairs = format_suffix(file) in (*TABLE_SUFFIXES, *MEMORY_SUFFIXES, ".xlsx")
        return not holds_pairs and len(reader.parts_of(file)) == 1
    first = next(read_json_rows(file, reader.encoding), None)
    return first is None or first.has("links") or isinstance(first.get(reader.columns[0]), list)


def construct_documents(
    pairs: Sequence[tuple[str, str]],
    languages: tuple[str, str],
    seed: int,
    shapes: Mapping[tuple[int, int], int] = _SHAPES,
    pairs_each: int = 100,
) -> list[Document]:
    """Use up the pairs in order. A side with one line for several pairs has them joined."""
    rng = random.Random(seed)
    documents: list[Document] = []
    for first in range(0, len(pairs), pairs_each):
        waiting = list(pairs[first : first + pairs_each])
        sides: tuple[list[str], list[str]] = [], []
        links = []
        while waiting:
            (shape,) = rng.choices(list(shapes), list(shapes.values()))
            taken, waiting = waiting[: max(shape)], waiting[max(shape) :]
            indices = []
            for side, count, texts in zip(sides, shape, zip(*taken, strict=True), strict=True):
                lines = [" ".join(texts)] if count == 1 else texts[:count]
                indices.append(tuple(range(len(side), len(side) + len(lines))))
                side.extend(lines)
            links.append(Link(indices[0], indices[1]))
        documents.append(Document(f"constructed-{len(documents)}", languages, *sides, links))
    return documents
