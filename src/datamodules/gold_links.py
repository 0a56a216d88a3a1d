"""Documents with gold links, for fitting the aligner's link model."""

import logging
import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from ..alignment.candidates import Stretch
from ..alignment.embedding import EmbeddedPair, embed_sides
from ..alignment.gold_lattice import GoldLattice, draw_stretches, gold_lattice, links_within
from ..alignment.gold_sets import read_gold_sets
from ..alignment.link_model import habits_of
from ..bounds import NonNegative, checked
from ..defaults import defaults_of
from ..errors import InputError
from ..formats.documents.document import Document
from ..formats.documents.sentence_pairs import PairReader, sentence_key
from ..formats.languages import normalise
from ..samples import SAMPLES
from ..splits import split_groups
from .base import StepDataModule

log = logging.getLogger(__name__)

_DEFAULTS = defaults_of("data/gold_links")
_DEV_SHARE = 0.2
_SHORTEST_OWN_LINE = 20


@dataclass
class GoldDocument:
    document: Document
    weight: float = 1.0
    del_cost: float = 0.0
    embedded: EmbeddedPair | None = None


@dataclass
class LatticeBatch:
    lattices: list[GoldLattice]
    weights: list[float]


class GoldLinkDataModule(StepDataModule):
    """Gold documents for `LinkModelTask`. A training row is a stretch of one. All are embedded, and kept in memory.

    Args:
        train, dev, test: Gold files, or their rows in memory. Documents are constructed from pairs. Without `dev`,
            a fifth of the documents is split off. Without `train`, the bundled sample is used.
        weights: How much each file of `train` counts. None counts all alike.
        languages: The columns of a file of pairs.

    >>> data = GoldLinkDataModule()
    >>> data.setup("fit")
    >>> len(data.documents["dev"])
    4
    """

    bundled_sample: ClassVar[dict[str, Path]] = {"train": SAMPLES / "pairs.tsv", "dev": SAMPLES / "dev_documents.jsonl"}

    @checked("data")
    def __init__(
        self,
        train: Any = None,
        dev: Any = None,
        test: Any = None,
        weights: list[NonNegative] | None = None,
        languages: tuple[str, str] = _DEFAULTS["languages"],
        **common: Any,
    ) -> None:
        super().__init__(**{"batch_size": _DEFAULTS["batch_size"]} | common)
        self._reader = PairReader.of_settings(languages, None, self.encoding)
        self._files, self.weights = self.files_of(languages, train=train, dev=dev, test=test), weights
        self.documents: dict[str, list[GoldDocument]] = {}
        self.lattices: list[GoldLattice] = []

    def read_documents(self) -> dict[str, list[GoldDocument]]:
        """The documents of each split. A subclass may give them `embedded` already."""
        documents = {}
        for split, spec in self._files.items():
            sets, _, self.fingerprints[split] = read_gold_sets(split, spec, self._reader)
            weights: Sequence[float] = self.weights if split == "train" and self.weights else [1.0] * len(sets)
            if len(weights) != len(sets):
                raise InputError(f"data.weights has {len(weights)} numbers for {len(sets)} files. Give one for each.")
            read = [
                GoldDocument(_without_blank_lines(document), weight, gold.del_cost or 0.0)
                for gold, weight in zip(sets, weights, strict=True)
                for document in gold.documents
            ]
            documents[split] = [each for each in read if each.document.source and each.document.target]
            self.count(f"{split} documents left out for an empty side", len(read) - len(documents[split]))
        return documents

    def load(self) -> None:
        self.documents = self.read_documents()
        if "dev" not in self.documents:
            self._split_off_dev()
        rng = random.Random(self.split_seed)
        self._stretches = [
            (each, stretch)
            for each in self.documents["train"]
            for stretch in draw_stretches(each.document.links or [], rng)
        ][: self.limit]
        self.count("training documents", len(self.documents["train"]))
        self.keep_apart()
        self.count("training stretches", len(self._stretches))
        self.train_size, self.has_test = len(self._stretches), "test" in self.documents

    def training_keys(self) -> np.ndarray:
        """A row for each stretch, which is filled up with repeats."""
        of_documents = {id(each): _keys_by_source_line(each.document) for each in self.documents["train"]}
        rows = [of_documents[id(gold)][stretch.source] for gold, stretch in self._stretches]
        width = max(map(len, rows), default=1)
        return np.array([np.resize(row, width) for row in rows], dtype=np.int64).reshape(-1, width)

    def scored_keys(self) -> dict[str, np.ndarray]:
        return {
            split: np.array([key for each in documents for key in _keys_by_source_line(each.document)], dtype=np.int64)
            for split, documents in self.documents.items()
            if split != "train"
        }

    def leave_out(self, leaks: np.ndarray) -> int:
        self._stretches = list(compress(self._stretches, ~leaks))
        return int(leaks.sum())

    def _split_off_dev(self) -> None:
        documents = self.documents["train"]
        held = split_groups(map(str, range(len(documents))), (1 - _DEV_SHARE, _DEV_SHARE), self.split_seed)[1]
        if not 0 < len(held) < len(documents):
            raise InputError(f"{len(documents)} documents are too few to split off a dev set. Name one with data.dev.")
        self.documents["dev"] = [each for number, each in enumerate(documents) if str(number) in held]
        self.documents["train"] = [each for number, each in enumerate(documents) if str(number) not in held]
        self.count("documents split off as the dev set", len(held))

    def embed(self, encoder: Any) -> None:
        waiting = [each for split in self.documents.values() for each in split if each.embedded is None]
        if not waiting:
            return
        log.info("Encoding %d documents.", len(waiting))
        sides = [
            ([normalise(line) for line in lines], language)
            for document in (each.document for each in waiting)
            for lines, language in zip((document.source, document.target), document.languages, strict=True)
        ]
        embedded = iter(embed_sides(encoder, sides))
        for each in waiting:
            each.embedded = EmbeddedPair.of(next(embedded), next(embedded))

    def connect(self, encoder: Any) -> None:
        self.embed(encoder)
        self.lattices = []
        for gold, stretch in self._stretches:
            assert gold.embedded is not None
            source, target = gold.embedded.sides
            pair = EmbeddedPair.of(source.select(stretch.source), target.select(stretch.target))
            links = gold.document.links or []
            self.lattices.append(gold_lattice(pair, links_within(links, stretch), habits_of(links)))

    def make_batch(self, rows: np.ndarray, mine: slice, chance: np.random.Generator) -> LatticeBatch:
        return LatticeBatch(
            [self.lattices[row] for row in rows[mine]], [self._stretches[row][0].weight for row in rows[mine]]
        )


def _keys_by_source_line(document: Document) -> np.ndarray:
    """Any two books share a line as short as "Yes.", so such a line counts only together with its neighbours."""
    lines = document.source
    own = (
        line if len(line.encode()) >= _SHORTEST_OWN_LINE else " ".join(lines[max(place - 2, 0) : place + 3])
        for place, line in enumerate(lines)
    )
    return np.array([sentence_key(text) for text in own], dtype=np.int64)


def _without_blank_lines(document: Document) -> Document:
    """The aligner never sees them."""
    kept = Stretch(
        *([i for i, line in enumerate(side) if normalise(line)] for side in (document.source, document.target))
    )
    source, target = [document.source[i] for i in kept.source], [document.target[j] for j in kept.target]
    return replace(document, source=source, target=target, links=links_within(document.links or [], kept))
