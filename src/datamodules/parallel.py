"""Parallel text for the Jisr task."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from ..alignment.gold_sets import GoldSet, constructed_set, read_gold_sets
from ..alignment.hard_negatives import POOL, mine_confusable
from ..alignment.pair_corpus import PairCorpus
from ..bounds import (
    Flag,
    Number,
    checked,
    one_of,
    require,
)
from ..defaults import defaults_of
from ..encoders.hardware import PRECISIONS, autocast_at
from ..encoders.text import TextEncoder
from ..encoders.text.chunks import TokenBatch
from ..errors import InputError
from ..formats.languages import normalise, require_language_pair
from ..formats.paths import PathSpec
from ..formats.sentence_pairs import PairReader, sentence_key
from ..samples import SAMPLES
from .base import TEXTS_A_BLOCK, StepDataModule
from .loader import Pinnable

log = logging.getLogger(__name__)

_HELD_OUT_PAIRS = 1000
_ROWS_SAMPLED = 2000
_DEFAULTS = defaults_of("data/parallel")


@dataclass
class PairBatch(Pinnable):
    tokens: TokenBatch  # this device's sources, then its targets
    keys: Tensor  # [pairs of all devices, 2]: equal where a sentence is repeated
    rows: np.ndarray | None = None  # [pairs of all devices]: their rows in the corpus, and -1 for a joined pair
    # [pairs of all devices, 2]: where each sentence's own tokens begin among all of its tokens, and how many they are.
    own_starts: np.ndarray | None = None
    own_lengths: np.ndarray | None = None
    first_rows: np.ndarray | None = None  # those of `tokens`, worked out before it moves to a device

    @property
    def related(self) -> Tensor:
        """[pairs, pairs]: True where two pairs share a sentence."""
        return (self.keys[:, None] == self.keys).any(2)


class ParallelDataModule(StepDataModule):
    """Sentence pairs for `JisrTask`. The other arguments are those of `StepDataModule`.

    Args:
        train: Files or a Hub name. None takes the bundled sample.
        dev, test: Gold files, each a path or `{path, del_cost}`.
        dev_pairs, test_pairs: Pairs for P@1.
        languages: The codes of the source and the target.
        columns: Their columns, if the codes do not name them.
        join: The share of a batch's pairs that are joined with their neighbour, which stays as a hard negative.
        hard_negatives: Fill half of each batch with the pairs that the warm start confuses with the other half.
        mining_precision: Any value of `trainer.precision`. None follows the trainer.

    >>> data = ParallelDataModule(batch_size=32)
    >>> data.setup("fit")
    >>> data.languages, data.train_size > 500
    (('ar', 'en'), True)
    """

    bundled_sample: ClassVar[dict[str, Path]] = {
        "train": SAMPLES / "pairs.tsv",
        "dev": SAMPLES / "dev_documents.jsonl",
        "dev_pairs": SAMPLES / "dev_pairs.tsv",
    }

    @checked("data")
    def __init__(
        self,
        train: PathSpec | None = None,
        dev: Any = None,
        test: Any = None,
        dev_pairs: PathSpec | None = None,
        test_pairs: PathSpec | None = None,
        languages: Sequence[str] = _DEFAULTS["languages"],
        columns: Sequence[str] | Mapping[str, str] | None = None,
        join: Annotated[Number, Field(ge=0, le=0.5)] = _DEFAULTS["join"],
        hard_negatives: Flag = _DEFAULTS["hard_negatives"],
        mining_precision: str | None = None,
        **common: Any,
    ) -> None:
        super().__init__(**common)
        if isinstance(columns, Mapping) and isinstance(languages, list | tuple) and set(columns) <= set(languages):
            columns = [columns.get(code, code) for code in languages]
        for name, value in (("languages", languages), ("columns", columns or languages)):
            if not isinstance(value, list | tuple) or len(value) != 2:
                raise InputError(f"data.{name} is {value!r}. Give a list of two, as in data.{name}=[ar,en].")
        require("trainer.precision, or data.mining_precision,", str(mining_precision or "auto"), one_of(PRECISIONS))
        self.languages = require_language_pair(*languages)
        first, second = map(str, columns or languages)
        self._reader = PairReader(self.languages, (first, second), self.encoding)
        if train is None:
            self.use_sample(dev=dev, test=test, dev_pairs=dev_pairs, test_pairs=test_pairs)
            train, dev, dev_pairs = self.bundled_sample.values()
        self._train, self._named = train, {"dev": (dev, dev_pairs), "test": (test, test_pairs)}
        self.join, self.hard_negatives, self.mining_precision = join, hard_negatives, mining_precision
        self.gold: dict[str, list[GoldSet]] = {"dev": [], "test": []}
        self.pairs: dict[str, list[tuple[str, str]]] = {"dev": [], "test": []}
        self._confusable: np.ndarray | None = None

    def load(self) -> None:
        for split, (gold, pairs) in self._named.items():
            if gold is not None:
                self.gold[split], self.pairs[split], self.fingerprints[split] = read_gold_sets(
                    split, gold, self._reader
                )
            if pairs is not None:
                corpus = PairCorpus(pairs, self._reader)
                self.pairs[split] = corpus.texts(np.flatnonzero(corpus.keys[:, 0]))
                self.fingerprints[f"{split}_pairs"] = corpus.fingerprint
        self._corpus = PairCorpus(self._train, self._reader, self.limit)
        self.fingerprints["train"] = self._corpus.fingerprint
        self._rows = np.flatnonzero(self._corpus.keys[:, 0])
        self.count(
            "rows skipped (an empty side, a null link or no direction)", len(self._corpus.keys) - len(self._rows)
        )
        self.keep_apart()
        if not self.pairs["dev"]:
            self._hold_out()
        for split, held in self.pairs.items():
            self.pairs[split] = _distinct(held)
            self.count(f"{split} pairs left out of P@1 as repeats", len(held) - len(self.pairs[split]))
        if len(self.pairs["dev"]) < 2:
            raise InputError(f"Too few distinct pairs: {len(self._rows)} are left to train on. Give more data.")
        self.gold["dev"] = self.gold["dev"] or [constructed_set("dev", self.pairs["dev"], self.languages)]
        self.train_size, self.has_test = len(self._rows), bool(self.gold["test"] or self.pairs["test"])
        self.count("training pairs", self.train_size)

    def training_keys(self) -> np.ndarray:
        return self._corpus.keys[self._rows]

    def scored_keys(self) -> dict[str, np.ndarray]:
        keys = {}
        for split, pairs in self.pairs.items():
            texts = [text for pair in pairs for text in pair]
            for document in (document for gold in self.gold[split] for document in gold.documents):
                texts += [*document.source, *document.target]
                texts += [text for link in document.links or [] for text in document.texts(link)]
            keys[split] = np.array([sentence_key(text) for text in texts], dtype=np.int64)
        return keys

    def leave_out(self, leaks: np.ndarray) -> int:
        self._rows = self._rows[~leaks]
        if self.train_size:  # it is loaded, and another set has had its say
            self.train_size = len(self._rows)
            self.count("training pairs", self.train_size)
        return int(leaks.sum())

    def _hold_out(self) -> None:
        size = min(_HELD_OUT_PAIRS, len(self._rows) // 10)
        held = np.sort(np.random.default_rng(self.split_seed).choice(self._rows, size, replace=False))
        self.pairs["dev"] = self._corpus.texts(held)
        self.count("training pairs held out as dev pairs", size)
        removed = self.leave_out(self.leaks_into([self._corpus.keys[held]]))
        self.count("training rows removed because they repeat a held-out one", removed - size)

    def connect(self, encoder: TextEncoder) -> None:
        # Not the encoder itself, which spawned loader workers would each be sent a copy of.
        self._pack, self._max_length = encoder.packer(), encoder.tokenizer.max_length
        self._corpus.tokenise(encoder.tokenizer)
        self._own_tokens = [encoder.tokenizer.own_tokens(language) for language in self.languages]
        self._unpooled = [encoder.unpooled_tokens(language) for language in self.languages]
        sampled = self._corpus.tokens(self._sampled_rows())
        for language, side, own in zip(self.languages, sampled, self._own_tokens, strict=True):
            ids = [token for sequence in side for token in sequence[own]]
            if (unknown := sum(token == encoder.tokenizer.unknown_id for token in ids) / max(len(ids), 1)) > 0.3:
                raise InputError(
                    f"The tokenizer of {encoder.name} does not know {unknown:.0%} of the {language} tokens. "
                    "Choose an encoder.name whose source vocabulary covers both languages."
                )
        cut = sum(len(ids) == encoder.tokenizer.max_length for side in sampled for ids in side)
        self.count(f"sentences cut at encoder.max_length, of {2 * len(sampled[0]):,} sampled", cut)
        if self.hard_negatives:
            self._confusable = self.computed_once("hard_negatives", lambda: self._mine(encoder))
            self.count("pairs with a mined hard negative", int((self._confusable >= 0).sum()))

    def _mine(self, encoder: TextEncoder) -> np.ndarray:
        log.info("Mining hard negatives with the warm start.")
        confusable = np.full(self.train_size, -1)
        order = np.random.default_rng(self.split_seed).permutation(self.train_size)
        precision = self.mining_precision or (self.trainer.precision if self.trainer else "auto")
        with autocast_at(str(precision), encoder.device.type):
            for pool in np.array_split(order, -(-self.train_size // POOL)):
                rows = self._rows[pool]
                tokens, keys = self._corpus.tokens(rows), self._corpus.keys[rows]
                found = mine_confusable(encoder.eval(), tokens, keys, self.languages)
                confusable[pool] = np.where(found >= 0, pool[found], -1)
        return confusable

    def _sampled_rows(self) -> np.ndarray:
        return self._rows[:: -(-self.train_size // _ROWS_SAMPLED)]

    def training_sample(self) -> list[tuple[str, str]]:
        return self._corpus.texts(self._sampled_rows())

    def training_texts(self) -> Iterator[tuple[str | None, Sequence[str]]]:
        for first in range(0, self.train_size, TEXTS_A_BLOCK):
            yield from self.texts_by_language(self._rows[first : first + TEXTS_A_BLOCK]).items()

    def texts_by_language(self, rows: np.ndarray) -> dict[str, list[str]]:
        """These rows of the corpus, as the encoder is shown them."""
        pairs = self._corpus.texts(rows)
        return {code: [normalise(pair[side]) for pair in pairs] for side, code in enumerate(self.languages)}

    def make_batch(self, rows: np.ndarray, mine: slice, chance: np.random.Generator) -> PairBatch:
        if self._confusable is not None:
            half = len(rows) // 2
            mined = self._confusable[rows[:half]]
            rows[half : 2 * half] = np.where(mined >= 0, mined, rows[half : 2 * half])
        rows = self._rows[rows]
        keys, sides = self._corpus.keys[rows], self._corpus.tokens(rows)
        for first in range(0, 2 * int(self.join * len(rows)), 2):
            pair = chance.permutation([first, first + 1])
            joined = [
                side[pair[0]][: own.stop] + side[pair[1]][own.start :]
                for side, own in zip(sides, self._own_tokens, strict=True)
            ]
            if max(map(len, joined)) <= self._max_length:
                sides[0][first], sides[1][first] = joined
                keys[first], rows[first] = ~(keys[first] ^ keys[first + 1]), -1
        unpooled = np.repeat(self._unpooled, len(rows[mine]))
        tokens = self._pack(sides[0][mine] + sides[1][mine], unpooled=unpooled)
        own = [
            [range(len(ids))[part] or range(1) for ids, part in zip(pair, self._own_tokens, strict=True)]
            for pair in zip(*sides, strict=True)
        ]
        starts = np.array([[places.start for places in pair] for pair in own])
        lengths = np.array([[len(places) for places in pair] for pair in own])
        return PairBatch(tokens, torch.from_numpy(keys), rows, starts, lengths, tokens.first_rows())


def _distinct(pairs: list[tuple[str, str]]) -> list[tuple[str, str]]:
    seen: set[tuple[int, int]] = set()
    kept = []
    for pair in pairs:
        keys = set(enumerate(map(sentence_key, pair)))
        if not keys & seen:
            seen |= keys
            kept.append(pair)
    return kept
