"""Training examples for the link model: encoded dev documents, their variations, and their gold lattices."""

import json
import random
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from long_links import long_link_documents

from nearkin.alignment.candidates import band_around, find_anchors
from nearkin.alignment.embedding import Side, embed_sides, unit_vectors
from nearkin.alignment.features import SHAPES, describe, link_features, null_features
from nearkin.alignment.search import Band
from nearkin.encoders.text import TextEncoder
from nearkin.formats.documents.document import Link, read_documents
from nearkin.formats.languages import plain

GOLD = {"textberg": "textberg-de-fr", "mac": "mac-zh-en", "ntrex": "ntrex-ar-en", "egyptian": "flores-arz-ar-en"}
SMALL = "paraphrase-multilingual-MiniLM-L12-v2"
ENCODERS = {"labse": ("LaBSE", None), "small": (SMALL, None), "small5": (SMALL, 5)}
# Not infinite, so that a path exists even where the gold cannot be followed.
_FORBIDDEN = -30.0


@dataclass
class Encoded:
    sides: tuple[Side, Side]
    links: list[Link]

    @property
    def units(self):
        return tuple(unit_vectors(side.vectors, None) for side in self.sides)


def dev_documents(data: Path) -> dict:
    sets = {name: read_documents(data / f"alignment/gold/{stem}.dev.jsonl", gold=True) for name, stem in GOLD.items()}
    files = [data / f"alignment/pairs/{name}.dev.jsonl" for name in ("ntrex", "flores")]
    rows = [json.loads(line) for file in files for line in file.read_text().splitlines()]
    return sets | {"long": long_link_documents([(row["ar"], row["en"]) for row in rows], seed=0)}


def encode_sets(data: Path, cache: Path, name: str) -> dict[str, list[Encoded]]:
    sets, file = dev_documents(data), cache / f"{name}.pt"
    if not file.exists():
        encoder = TextEncoder(ENCODERS[name][0], ENCODERS[name][1]).for_inference()
        sides = [
            ([plain(line) or "." for line in lines], language)
            for documents in sets.values()
            for document in documents
            for lines, language in zip((document.source, document.target), document.languages, strict=True)
        ]
        cache.mkdir(parents=True, exist_ok=True)
        torch.save([(s.texts, s.vectors, s.tokens, s.starts.tolist()) for s in embed_sides(encoder, sides)], file)
    stored = (Side(*fields[:3], np.array(fields[3])) for fields in torch.load(file, weights_only=True))
    return {key: [Encoded((next(stored), next(stored)), each.links) for each in found] for key, found in sets.items()}


def keep(document: Encoded, source: list[int], target: list[int]) -> Encoded:
    """Only these sentences. Those that lose their partners become null links."""
    sides = []
    for side, kept in zip(document.sides, (source, target), strict=True):
        tokens = [side.tokens[side.starts[i] : side.starts[i + 1]] for i in kept]
        starts = np.cumsum([0, *map(len, tokens)])
        sides.append(Side([side.texts[i] for i in kept], side.vectors[kept], torch.cat(tokens), starts))
    places = [{old: new for new, old in enumerate(kept)} for kept in (source, target)]
    links = []
    for link in document.links:
        left, right = (tuple(places[side][i] for i in link[side] if i in places[side]) for side in (0, 1))
        links += (
            [Link(left, right)] if left and right else [Link((i,), ()) for i in left] + [Link((), (j,)) for j in right]
        )
    return Encoded((sides[0], sides[1]), links)


def variations(document: Encoded, chance: random.Random) -> list[Encoded]:
    """Long and short stretches of the document, and stretches that lack a passage or a few sentences."""
    count, made = len(document.links), []

    def add(source_links, target_links):
        kept = [
            sorted(i for link in links for i in link[side]) for side, links in enumerate((source_links, target_links))
        ]
        if all(kept):
            made.append(keep(document, *kept))

    pieces = -(-count // 130)
    for piece in range(pieces):
        links = document.links[piece * count // pieces : (piece + 1) * count // pieces]
        add(links, links)
        for size in (chance.randint(1, 4), chance.randint(5, 25)):
            first = chance.randrange(max(len(links) - size, 1))
            add(links[first : first + size], links[first : first + size])
        links = links[chance.randrange(max(len(links) - 60, 1)) :][:60]
        size = chance.randint(4, 25)
        first = chance.choice([0, len(links) - size, chance.randrange(max(len(links) - size, 1))])
        add(*chance.sample([links, links[:first] + links[first + size :]], 2))
        if chance.random() < 0.3:
            add(links[:15], links[-15:])
    return made


@dataclass
class Example:
    band: Band
    places: np.ndarray
    rows: torch.Tensor
    nulls: list[torch.Tensor]
    link_penalty: np.ndarray
    null_penalties: list[np.ndarray]
    size: int


def example(document: Encoded) -> Example:
    """Sentences whose gold link no monotone path can hold are free: any link among them agrees with the gold."""
    units, counts = document.units, [len(side) for side in document.sides]
    anchors = find_anchors(*units)
    band = band_around(anchors, *counts)
    described = describe(document.sides, units, anchors, band)
    places, rows = (np.concatenate(part) for part in zip(*link_features(described, band), strict=True))
    cells, (a, b) = places // len(SHAPES), SHAPES[places % len(SHAPES)].T
    i = np.searchsorted(band.start, cells, side="right") - 1
    j = band.low[i] + cells - band.start[i]
    candidates = {key: row for row, key in enumerate(zip(i.tolist(), j.tolist(), a.tolist(), b.tolist(), strict=True))}
    agrees, linked = np.zeros(len(places), bool), [np.zeros(count, bool) for count in counts]
    settled = [np.zeros(count, bool) for count in counts]
    full = [link for link in document.links if link.source and link.target]
    for link in document.links:
        if link.source and link.target:
            row = candidates.get((link.source[-1] + 1, link.target[-1] + 1, len(link.source), len(link.target)))
            gapped = any(side[-1] - side[0] >= len(side) for side in link[:2])
            crossed = any((other.source < link.source) != (other.target < link.target) for other in full)
            if row is None or gapped or crossed:
                continue
            agrees[row] = True
        for side in (0, 1):
            settled[side][list(link[side])] = True
            linked[side][list(link[side])] = bool(link.source and link.target)
    before = [np.concatenate([[0], np.cumsum(side)]) for side in settled]
    agrees |= (before[0][i] == before[0][i - a]) & (before[1][j] == before[1][j - b])
    nulls = [torch.from_numpy(null_features(*pair)) for pair in zip(document.sides, described[:2], strict=True)]
    penalties = [(forbidden * _FORBIDDEN).astype(np.float32) for forbidden in (~agrees, *linked)]
    return Example(band, places, torch.from_numpy(rows), nulls, penalties[0], penalties[1:], len(document.links))
