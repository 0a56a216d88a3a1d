"""Messages, pairs and triplets for the IRCP task, from a database or from prepared files."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..conversations.database import read_messages
from ..conversations.evaluation import ScoredSplit
from ..conversations.importing import read_conversations
from ..conversations.messages import Messages, frozen_encoder
from ..conversations.pairs import (
    WEIGHTS,
    Pairs,
    PairSettings,
    draw_pairs,
    draw_triplets,
    require_spread,
    split_conversations,
)
from ..conversations.prepared import PairFiles
from ..errors import InputError, require_number
from ..formats.paths import PathSpec, as_list, find_files, fingerprint
from ..formats.tables import TABLE_SUFFIXES
from ..samples import SAMPLES
from ..splits import split_groups
from .base import StepDataModule

log = logging.getLogger(__name__)

# Messages come from one conversation in groups of this size, so that a batch holds pairs within conversations.
_GROUP = 8


@dataclass
class MessageBatch:
    """Each row of `messages` has a column for all pairs, two for a listed pair and three for a triplet, as in use."""

    messages: np.ndarray  # [batch, columns], for all devices
    mine: slice
    all_labels: Tensor | None  # [batch, batch]
    all_weights: Tensor | None
    pair_labels: Tensor | None
    pair_is_similar: Tensor | None


class ConversationDataModule(StepDataModule):
    """
    Args:
        losses: Their names. `pearson` uses all pairs of a batch of a database's messages, or else the listed pairs.
        z_encoder: Gives z where the data has none.
        similar_quantile: For `contrastive`, labels above this quantile count as similar, unless all are 0 or 1.
    """

    def __init__(
        self,
        losses: Sequence[str],
        z_encoder: str,
        database: str | None = None,
        query: str | None = None,
        train: PathSpec | None = None,
        dev: PathSpec | None = None,
        test: PathSpec | None = None,
        triplets: PathSpec | None = None,
        dev_share: float = 0.1,
        test_share: float = 0.1,
        weights: Sequence[float] = WEIGHTS,
        sample_rate: float = 1.0,
        negative_ratio: float = 0.3,
        max_pairs: int = 200,
        similar_quantile: float = 0.5,
        **common: Any,
    ) -> None:
        super().__init__(**common)
        bounded = {"dev_share": dev_share, "negative_ratio": negative_ratio, "similar_quantile": similar_quantile}
        for name, share in bounded.items():
            require_number(f"data.{name}", share, 0 if name == "negative_ratio" else 0.001, 0.99)
        require_number("data.test_share", test_share, 0, 0.99 - dev_share)
        require_number("data.sample_rate", sample_rate, 0, 1)
        require_number("data.max_pairs", max_pairs, 1, whole=True)
        files = {"train": train, "triplets": triplets, "dev": dev, "test": test}
        self._files = {name: spec for name, spec in files.items() if spec is not None}
        if database is not None and self._files:
            raise InputError(
                f"data.database and data.{next(iter(self._files))} are both set. Give a database, or files."
            )
        if database is None and train is None and triplets is None:
            self.use_sample(dev=dev, test=test, query=query)
        self.losses, self.z_encoder, self.database, self.query = list(losses), z_encoder, database, query
        self.shares, self.similar_quantile = (dev_share, test_share), similar_quantile
        self.settings = PairSettings(weights, sample_rate, negative_ratio, max_pairs)
        if not {"pearson", "cosine", "contrastive", "triplet"} & set(losses):
            raise InputError("This loss does not suit IRCP. Choose from pearson, cosine, contrastive and triplet.")
        self.messages: Messages | None = None
        self.scored: dict[str, ScoredSplit] = {}
        self.uses_all_pairs = "pearson" in self.losses and not self._files
        self.uses_pairs = bool({"cosine", "contrastive"} & set(self.losses)) or (
            "pearson" in self.losses and bool(self._files)
        )
        self.uses_triplets = "triplet" in self.losses

    def load(self) -> None:
        if self._files:
            self._load_files()
        else:
            self._load_conversations()
        if self.uses_pairs or self.uses_all_pairs:
            require_spread(self.pairs.labels, "the training data")
        if self.uses_triplets and not len(self.triplets):
            raise InputError(
                "loss=triplet has no triplets. Name train_triplets.jsonl with data.triplets, or give more data."
            )
        if self.uses_pairs:
            labels = self.pairs.labels
            cut = np.quantile(labels, self.similar_quantile)
            self._similar = (
                labels if np.isin(labels, (0, 1)).all() else labels > cut if cut < labels.max() else labels >= cut
            )
        used = {
            "training messages": self.train_rows if self.uses_all_pairs else None,
            "training pairs": self.pairs.rows if self.uses_pairs else None,
            "training triplets": self.triplets if self.uses_triplets else None,
        }
        self._sources = [rows[: self.limit] for rows in used.values() if rows is not None]
        for name, rows in used.items():
            self.count(name, 0 if rows is None else len(rows[: self.limit]))
        self.train_size, self.has_test = len(self._sources[0]), "test" in self.scored

    def _load_conversations(self) -> None:
        if self.database is None:
            messages = Messages(list(read_conversations(SAMPLES / "conversations.jsonl", self.encoding, Counter())))
        else:
            messages = read_messages(Path(self.database), self.query)
        self.fingerprints["database"] = messages.fingerprint()
        self.splits = split_conversations(messages, *self.shares, self.split_seed)
        messages.measure_consistency(lambda: frozen_encoder(self.z_encoder))
        for split, conversations in self.splits.items():
            self.count(f"{split} conversations", len(conversations))
            if split != "train" and conversations:
                self.scored[split] = ScoredSplit.of_conversations(
                    messages, conversations, self.settings, f"the {split} split"
                )
        chance = np.random.default_rng(self.split_seed)
        self.pairs = draw_pairs(messages, self.splits["train"], self.settings, chance)
        self.triplets = draw_triplets(self.pairs, chance)
        self.messages, self.texts, self.coordinates = messages, messages.texts, messages.coordinates
        self.train_rows = messages.rows_of(self.splits["train"])

    def _load_files(self) -> None:
        files, read = PairFiles(self.encoding), {}
        named: dict[str, list[str]] = {
            split: as_list(self._files[split]) for split in ("dev", "test") if split in self._files
        }
        named["train"] = [path for name in ("train", "triplets") for path in as_list(self._files.get(name, []))]
        for split, spec in named.items():
            paths = find_files(spec, TABLE_SUFFIXES)
            self.fingerprints[split] = fingerprint(paths)
            read[split] = files.read(paths, self.limit if split == "train" else None)
        self.pairs, self.triplets = read.pop("train")
        if not len(self.pairs.rows) and (self.uses_pairs or "dev" not in read):
            raise InputError("data.train holds no pairs. Triplets alone need loss=triplet, and pairs in data.dev.")
        held = {split: pairs for split, (pairs, _) in read.items()}
        held["dev"] = held["dev"] if "dev" in held else self._split_off_dev(files)
        self.scored = {split: ScoredSplit.of_pairs(files, pairs, f"data.{split}") for split, pairs in held.items()}
        self.texts, self.coordinates = files.texts, files.coordinates
        self.train_rows = np.unique(np.concatenate([self.pairs.rows.ravel(), self.triplets.ravel()]))
        trained = {self.texts[row] for row in self.train_rows}
        if (shared := np.mean([text in trained for text in self.scored["dev"].texts])) > 0.3:
            log.warning(
                "%.0f%% of the dev texts are in the training data, which flatters dev. Split by conversation.",
                100 * shared,
            )

    def _split_off_dev(self, files: PairFiles) -> Pairs:
        """By conversation, or by first text where the files name none. Training keeps no message of a dev pair."""
        groups, (rows, labels) = np.array(files.groups, dtype=object), self.pairs
        held = split_groups(groups[rows[:, 0]], (1 - self.shares[0], self.shares[0]), self.split_seed)[1]
        is_held = np.array([group in held for group in groups])
        is_named = np.array([group.startswith("\0") for group in groups])
        in_dev = is_held[rows[:, 0]] & (is_held | ~is_named)[rows[:, 1]]
        in_train = ~is_held[rows].any(1)
        held_texts = {files.texts[row] for row in np.flatnonzero(is_held)}
        clear = np.array(
            [not held_texts & {files.texts[row] for row in triplet} for triplet in self.triplets], dtype=bool
        )
        self.count("pairs split off as the dev set", int(in_dev.sum()))
        self.count(
            "pairs and triplets left out because they touch the dev set",
            int((~in_dev & ~in_train).sum() + (~clear).sum()),
        )
        self.pairs, self.triplets = Pairs(rows[in_train], labels[in_train]), self.triplets[clear]
        return Pairs(rows[in_dev], labels[in_dev])

    def make_batch(self, rows: np.ndarray, mine: slice, chance: np.random.Generator) -> MessageBatch:
        # An epoch is a pass over the first kind of data. The others are drawn at random.
        drawn = [rows, *(chance.integers(len(source), size=len(rows)) for source in self._sources[1:])]
        columns = [source[picks] for source, picks in zip(self._sources, drawn, strict=True)]
        batch = MessageBatch(rows, mine, None, None, None, None)
        if self.uses_all_pairs:
            columns[0] = self._with_neighbours(columns[0], chance)
            batch.all_labels, batch.all_weights = self._all_pairs(columns[0])
        if self.uses_pairs:
            picks = drawn[self.uses_all_pairs]
            batch.pair_labels, batch.pair_is_similar = (
                torch.tensor(each[picks], dtype=torch.float32) for each in (self.pairs.labels, self._similar)
            )
        batch.messages = np.column_stack(columns)
        return batch

    def _with_neighbours(self, rows: np.ndarray, chance: np.random.Generator) -> np.ndarray:
        assert self.messages is not None
        chosen: list[int] = []
        for number in self.messages.conversation[rows]:
            first, last = self.messages.starts[number : number + 2]
            chosen += (first + chance.choice(last - first, min(_GROUP, last - first), replace=False)).tolist()
            if len(chosen) >= len(rows):
                break
        return np.array(chosen[: len(rows)])

    def _all_pairs(self, rows: np.ndarray) -> tuple[Tensor, Tensor]:
        """Labels, and weights that give the pairs across conversations the share that they have in dev."""
        assert self.messages is not None
        conversation, ratio = self.messages.conversation[rows], self.settings.negative_ratio
        across = conversation[:, None] != conversation
        within = ~across & (rows[:, None] != rows)
        weights = across * ratio / max(across.sum(), 1) + within * (1 - ratio) / max(within.sum(), 1)
        labels = self.settings.similarity(self.coordinates[rows][:, None], self.coordinates[rows])
        return torch.tensor(labels, dtype=torch.float32), torch.tensor(weights, dtype=torch.float32)
