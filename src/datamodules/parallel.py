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
from ..alignment.hard_negatives import POOL, computed_once, mine_confusable
from ..alignment.pair_corpus import PairCorpus
from ..bounds import Flag, Number, checked, one_of, require
from ..defaults import defaults_of
from ..encoders.hardware import PRECISIONS, autocast_at
from ..encoders.text import TextEncoder
from ..encoders.text.chunks import TokenBatch
from ..errors import InputError
from ..formats.documents.sentence_pairs import PairReader, sentence_key
from ..formats.languages import normalise
from ..samples import SAMPLES
from .base import TEXTS_A_BLOCK, Pinnable, StepDataModule

log = logging.getLogger(__name__)

_HELD_OUT_PAIRS = 1000
_ROWS_SAMPLED = 2000
_DEFAULTS = defaults_of("data/parallel")


@dataclass
class PairBatch(Pinnable):
    """This device's tokens, and what the losses need to know of the pairs of all devices."""

    tokens: TokenBatch  # the sources, then the targets
    keys: Tensor  # [pairs, 2]: equal where a sentence is repeated
    rows: np.ndarray  # [pairs]: their rows in the corpus, and -1 for a joined pair
    # A sentence's own tokens are those without tags and special ones.
    lengths: Tensor  # [pairs, 2]: how many each sentence has
    ends: np.ndarray  # [pairs + 1, 2]: the running sums of those, which stay on the CPU
    # For each side: its rows among the token states, padded to the longest of any device, and then the places
    # without that padding once all devices' rows are gathered.
    own_tokens: list[tuple[Tensor, Tensor]]

    @property
    def related(self) -> Tensor:
        """[pairs, pairs]: True where two pairs share a sentence."""
        return (self.keys[:, None] == self.keys).any(2)


class ParallelDataModule(StepDataModule):
    """Sentence pairs for `JisrTask`. The other arguments are those of `StepDataModule`.

    Args:
        train: Files, a Hub name, or rows in memory: dicts, tuples or a `Dataset`. None takes the bundled sample.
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
        train: Any = None,
        dev: Any = None,
        test: Any = None,
        dev_pairs: Any = None,
        test_pairs: Any = None,
        languages: Sequence[str] = _DEFAULTS["languages"],
        columns: Sequence[str] | Mapping[str, str] | None = None,
        join: Annotated[Number, Field(ge=0, le=0.5)] = _DEFAULTS["join"],
        hard_negatives: Flag = _DEFAULTS["hard_negatives"],
        mining_precision: str | None = None,
        **common: Any,
    ) -> None:
        super().__init__(**common)
        self._reader = PairReader.of_settings(languages, columns, self.encoding)
        self.languages = self._reader.languages
        named = {"train": train, "dev": dev, "test": test, "dev_pairs": dev_pairs, "test_pairs": test_pairs}
        self._files = self.files_of(self._reader.columns, **named)
        require("trainer.precision, or data.mining_precision,", str(mining_precision or "auto"), one_of(PRECISIONS))
        self.join, self.hard_negatives, self.mining_precision = join, hard_negatives, mining_precision
        self.gold: dict[str, list[GoldSet]] = {"dev": [], "test": []}
        self.pairs: dict[str, list[tuple[str, str]]] = {"dev": [], "test": []}
        self._confusable: np.ndarray | None = None

    def load(self) -> None:
        for split in ("dev", "test"):
            if (gold := self._files.get(split)) is not None:
                self.gold[split], self.pairs[split], self.fingerprints[split] = read_gold_sets(
                    split, gold, self._reader
                )
            if (pairs := self._files.get(f"{split}_pairs")) is not None:
                corpus = PairCorpus(pairs, self._reader)
                self.pairs[split] = corpus.texts(np.flatnonzero(corpus.keys[:, 0]))
                self.fingerprints[f"{split}_pairs"] = corpus.fingerprint
        self._corpus = PairCorpus(self._files["train"], self._reader, self.limit)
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
        self._tokens = self._corpus.tokenised(encoder.tokenizer)
        self._own_tokens = [encoder.tokenizer.own_tokens(language) for language in self.languages]
        self._unpooled = [encoder.unpooled_tokens(language) for language in self.languages]
        sampled = self._tokens_of(self._sampled_rows())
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
            shared = self.shared_folder and self.shared_folder / f"{self.set_name}hard_negatives.npz"
            self._confusable = computed_once(shared, lambda: self._mine(encoder))
            self.count("pairs with a mined hard negative", int((self._confusable >= 0).sum()))

    def _tokens_of(self, rows: np.ndarray) -> list[list[list[int]]]:
        """For each side, the rows' token ids."""
        return list(self._tokens[rows.tolist()].values())

    def _mine(self, encoder: TextEncoder) -> np.ndarray:
        log.info("Mining hard negatives with the warm start.")
        confusable = np.full(self.train_size, -1)
        order = np.random.default_rng(self.split_seed).permutation(self.train_size)
        precision = self.mining_precision or (self.trainer.precision if self.trainer else "auto")
        with autocast_at(str(precision), encoder.device.type):
            for pool in np.array_split(order, -(-self.train_size // POOL)):
                rows = self._rows[pool]
                tokens, keys = self._tokens_of(rows), self._corpus.keys[rows]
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
        keys, sides = self._corpus.keys[rows], self._tokens_of(rows)
        for first in range(0, 2 * int(self.join * len(rows)), 2):
            pair = chance.permutation([first, first + 1])
            joined = [
                side[pair[0]][: own.stop] + side[pair[1]][own.start :]
                for side, own in zip(sides, self._own_tokens, strict=True)
            ]
            if max(map(len, joined)) <= self._max_length:
                sides[0][first], sides[1][first] = joined
                keys[first], rows[first] = ~(keys[first] ^ keys[first + 1]), -1
        tokens = self._pack(sides[0][mine] + sides[1][mine], unpooled=np.repeat(self._unpooled, len(rows[mine])))
        own = [
            [range(len(ids))[part] or range(1) for ids in side]
            for side, part in zip(sides, self._own_tokens, strict=True)
        ]
        lengths = np.array([[len(places) for places in side] for side in own]).T
        own_tokens = [
            _rows_to_gather(*side, mine) for side in zip(own, tokens.first_rows().reshape(2, -1), strict=True)
        ]
        ends = np.vstack([[0, 0], lengths.cumsum(0)])
        return PairBatch(tokens, torch.from_numpy(keys), rows, torch.from_numpy(lengths), ends, own_tokens)


def _rows_to_gather(places: list[range], first_rows: np.ndarray, mine: slice) -> tuple[Tensor, Tensor]:
    """One side of `PairBatch.own_tokens`. `places` are of all sentences, and `first_rows` of this device's."""
    of_each_device = np.array([len(each) for each in places]).reshape(-1, len(first_rows)).sum(1)
    most = of_each_device.max()
    rows = np.concatenate([first + np.array(each) for first, each in zip(first_rows, places[mine], strict=True)])
    unpadded = np.flatnonzero(np.arange(most) < of_each_device[:, None])
    return torch.from_numpy(np.pad(rows, (0, most - len(rows)))), torch.from_numpy(unpadded)


def _distinct(pairs: list[tuple[str, str]]) -> list[tuple[str, str]]:
    seen: set[tuple[int, int]] = set()
    kept = []
    for pair in pairs:
        keys = set(enumerate(map(sentence_key, pair)))
        if not keys & seen:
            seen |= keys
            kept.append(pair)
    return kept
