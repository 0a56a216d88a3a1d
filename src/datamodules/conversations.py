"""Messages, pairs and triplets for the IRCP task, from a database or from prepared files."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from ..bounds import Count, Number, Share, between, checked, require
from ..conversations.database import read_messages
from ..conversations.evaluation import ScoredSplit
from ..conversations.importing import read_conversations
from ..conversations.messages import DEFAULT_ENCODER, Messages, frozen_encoder, leak_keys, seen_keys
from ..conversations.pairs import Pairs, PairSettings, draw_pairs, draw_triplets, require_spread, split_conversations
from ..conversations.prepared import PairFiles, split_off_dev
from ..defaults import defaults_of
from ..errors import InputError
from ..formats.paths import as_list, find_files, fingerprint
from ..formats.tables import TABLE_SUFFIXES
from ..formats.text import DEFAULT_ENCODING
from ..losses.contract import LabelledPairs, LabelMatrix, LossInput, Triplets
from ..samples import SAMPLES
from ..splits import key_of
from .base import TEXTS_A_BLOCK, Pinnable, StepDataModule

# Messages come from one conversation in groups of this size, so that a batch holds pairs within conversations.
_GROUP = 8
_MOST_SAMPLE_MESSAGES = 300
_NO_PAIRS = "data.train holds no pairs. Triplets alone need loss=triplet, and pairs in data.dev."
_DEFAULTS = defaults_of("data/conversations")
_InnerShare = Annotated[Number, Field(ge=0.001, le=0.99)]


@dataclass
class MessageBatch(Pinnable):
    """Messages of all devices, by their rows in the data. The fields of examples that no loss takes are None."""

    messages: np.ndarray  # [batch, columns]
    mine: slice  # this device's rows of it
    all_labels: Tensor | None = None  # [batch, batch], between the messages of `matrix_column`
    all_weights: Tensor | None = None
    pair_labels: Tensor | None = None  # [batch], of the messages in `pair_columns`
    pair_is_similar: Tensor | None = None
    matrix_column: int | None = None
    pair_columns: slice | None = None
    triplet_columns: slice | None = None  # anchor, positive and negative

    def examples(self, kind: str, vectors: Tensor) -> LossInput:
        """What a loss that takes `kind` gets of the [batch, columns, size] unit vectors of `messages`."""
        if kind in ("pairs", "triplets"):
            return Triplets(*vectors[:, self.triplet_columns].unbind(1))
        if kind == "label_matrix" and self.all_labels is not None and self.all_weights is not None:
            units = vectors[:, self.matrix_column]
            return LabelMatrix(units @ units.T, self.all_labels, self.all_weights, vectors=(units, units))
        first, second = vectors[:, self.pair_columns].unbind(1)
        assert self.pair_labels is not None
        return LabelledPairs((first * second).sum(1), self.pair_labels, self.pair_is_similar, vectors=(first, second))


class ConversationDataModule(StepDataModule):
    """Messages for `IRCPTask`, from a database or from prepared files. With neither, it uses the bundled sample.

    Args:
        database, query: A database of conversations, and the query that reads one of another schema.
        train, dev, test, triplets: Prepared files or their rows in memory, in place of a database.
        dev_share, test_share: The shares of conversations that are split off.
        weights: Of x, y, z and t in the label.
        sample_rate, negative_ratio, max_pairs: How pairs are drawn, as in `nearkin prepare`.
        similar_quantile: For `contrastive`, labels above this quantile count as similar, unless all are 0 or 1.
        z_encoder: Gives z where the data has none.

    >>> data = ConversationDataModule()
    >>> data.setup("fit")
    >>> sorted(data.scored)
    ['dev', 'test']
    """

    @checked("data")
    def __init__(
        self,
        database: str | Path | None = None,
        query: str | None = None,
        train: Any = None,
        dev: Any = None,
        test: Any = None,
        triplets: Any = None,
        dev_share: _InnerShare = _DEFAULTS["dev_share"],
        test_share: Share = _DEFAULTS["test_share"],
        weights: Sequence[float] = _DEFAULTS["weights"],
        sample_rate: Share = _DEFAULTS["sample_rate"],
        negative_ratio: Annotated[Number, Field(ge=0, le=0.99)] = _DEFAULTS["negative_ratio"],
        max_pairs: Count = _DEFAULTS["max_pairs"],
        similar_quantile: _InnerShare = _DEFAULTS["similar_quantile"],
        z_encoder: str = DEFAULT_ENCODER,
        **common: Any,
    ) -> None:
        super().__init__(**defaults_of("task/ircp", "data") | common)
        require("data.test_share", test_share, between(0, 0.99 - dev_share))
        self._files = self.files_of(train=train, triplets=triplets, dev=dev, test=test)
        if database is not None and self._files:
            raise InputError(
                f"data.database and data.{next(iter(self._files))} are both set. Give a database, or files."
            )
        if database is None and train is None and triplets is None:
            self.use_sample(dev=dev, test=test, query=query)
        self.z_encoder, self.database, self.query = z_encoder, database, query
        self.shares, self.similar_quantile = (dev_share, test_share), similar_quantile
        self.settings = PairSettings(weights, sample_rate, negative_ratio, max_pairs)
        self.messages: Messages | None = None
        self.scored: dict[str, ScoredSplit] = {}
        self.conversation_ids: Sequence[str | None] = ()  # of each message
        self.uses_all_pairs = self.uses_pairs = self.uses_triplets = False

    def load(self) -> None:
        if self._files:
            self._load_files()
        else:
            self._load_conversations()
        self.keep_apart()
        self.train_size, self.has_test = len(self.train_rows), "test" in self.scored

    def serve(self, inputs: Collection[str]) -> None:
        """Draw the examples for these kinds of loss input. Files list their pairs, so they give no label matrix."""
        uses = (
            "label_matrix" in inputs and not self._files,
            "labelled_pairs" in inputs or ("label_matrix" in inputs and bool(self._files)),
            "triplets" in inputs or "pairs" in inputs,
        )
        if uses != (self.uses_all_pairs, self.uses_pairs, self.uses_triplets):
            self._choose_sources(*uses)

    def _choose_sources(self, all_pairs: bool, pairs: bool, triplets: bool) -> None:
        if pairs and not len(self.pairs.rows):
            raise InputError(_NO_PAIRS)
        if pairs or all_pairs:
            require_spread(self.pairs.labels, "the training data")
        if triplets and not len(self.triplets):
            raise InputError(
                "This loss needs triplets, and there are none. Name train_triplets.jsonl with data.triplets, or give "
                "more data."
            )
        if pairs:
            labels = self.pairs.labels
            cut = np.quantile(labels, self.similar_quantile)
            is_binary = np.isin(labels, (0, 1)).all()
            self._similar = labels if is_binary else labels > cut if cut < labels.max() else labels >= cut
        used = {
            "training messages": self.train_rows if all_pairs else None,
            "training pairs": self.pairs.rows if pairs else None,
            "training triplets": self.triplets if triplets else None,
        }
        self._sources = [rows[: self.limit] for rows in used.values() if rows is not None]
        for name, rows in used.items():
            self.count(name, 0 if rows is None else len(rows[: self.limit]))
        self.train_size = len(self._sources[0])
        self.uses_all_pairs, self.uses_pairs, self.uses_triplets = all_pairs, pairs, triplets

    def _load_conversations(self) -> None:
        messages = self._sample() if self.database is None else read_messages(Path(self.database), self.query)
        self.fingerprints["database"] = messages.fingerprint()
        self.labelling = str(list(map(float, self.settings.weights)))
        self.splits = split_conversations(messages, *self.shares, self.split_seed)
        messages.measure_consistency(lambda: frozen_encoder(self.z_encoder))
        for split, conversations in self.splits.items():
            self.count(f"{split} conversations", len(conversations))
            if split != "train" and conversations:
                self.scored[split] = ScoredSplit.of_conversations(
                    messages, conversations, self.settings, f"the {split} split"
                )
        self.messages, self.texts, self.coordinates = messages, messages.texts, messages.coordinates
        self.conversation_ids = messages.conversation_ids()
        self._scored_rows = {split: messages.rows_of(self.splits[split]) for split in self.scored}
        self.is_sample = len(messages) < _MOST_SAMPLE_MESSAGES and set(self.texts) <= set(self._sample().texts)
        self._draw_examples(messages)

    def _sample(self) -> Messages:
        return Messages(list(read_conversations(SAMPLES / "conversations.jsonl", DEFAULT_ENCODING, Counter())))

    def _draw_examples(self, messages: Messages) -> None:
        rng = np.random.default_rng(self.split_seed)
        self.pairs = draw_pairs(messages, self.splits["train"], self.settings, rng)
        self.triplets = draw_triplets(self.pairs, rng)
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
        if not len(self.pairs.rows) and "dev" not in read:
            raise InputError(_NO_PAIRS)
        held = {split: pairs for split, (pairs, _) in read.items()}
        held["dev"] = held["dev"] if "dev" in held else self._split_off_dev(files)
        self.scored = {split: ScoredSplit.of_pairs(files, pairs, f"data.{split}") for split, pairs in held.items()}
        self.texts, self.coordinates = files.texts, files.coordinates
        self.conversation_ids = files.conversation_ids
        self._scored_rows = {split: np.unique(pairs.rows) for split, pairs in held.items()}
        self._note_training_messages()

    def _note_training_messages(self) -> None:
        self.train_rows = np.unique(np.concatenate([self.pairs.rows.ravel(), self.triplets.ravel()]))

    def _keys(self, are_scored: bool) -> np.ndarray:
        """[messages, 3]. The last stands for the whole conversation, which may be there twice under two ids."""
        keys = leak_keys(self.conversation_ids, self.texts, are_scored)
        if self.messages is None:
            return np.column_stack([keys, keys[:, 0]])
        whole = [key_of(*(message.text for message in each.messages)) for each in self.messages.conversations]
        return np.column_stack([keys, np.array(whole)[self.messages.conversation]])

    def training_keys(self) -> np.ndarray:
        return self._keys(are_scored=False)[self.train_rows]

    def scored_keys(self) -> dict[str, np.ndarray]:
        keys = self._keys(are_scored=True)
        return {split: keys[rows] for split, rows in self._scored_rows.items()}

    def leave_out(self, leaks: np.ndarray) -> int:
        """Whole conversations of a database, or the pairs and triplets of files."""
        leaked = self.train_rows[leaks]
        if self.messages is not None:
            before = len(self.train_rows)
            self.splits["train"] = np.setdiff1d(self.splits["train"], self.messages.conversation[leaked]).tolist()
            self._draw_examples(self.messages)
            removed = before - len(self.train_rows)
        else:
            pairs, triplets = (~np.isin(rows, leaked).any(1) for rows in (self.pairs.rows, self.triplets))
            self.pairs, self.triplets = Pairs(self.pairs.rows[pairs], self.pairs.labels[pairs]), self.triplets[triplets]
            self._note_training_messages()
            removed = int((~pairs).sum() + (~triplets).sum())
        if not len(self.train_rows):
            raise InputError("Every training row shares a message with dev or test. Split the data by conversation.")
        self.uses_all_pairs = self.uses_pairs = self.uses_triplets = False  # so that `serve` draws on what is left
        return removed

    def seen_keys(self) -> np.ndarray:
        """By these, a model knows the conversations that it was trained or selected on."""
        if self.messages is not None:
            return self.messages.conversation_keys()[self.splits["train"] + self.splits["dev"]]
        rows = np.concatenate([self.train_rows, self._scored_rows["dev"]])
        return seen_keys([self.conversation_ids[row] for row in rows], [self.texts[row] for row in rows])

    def _split_off_dev(self, files: PairFiles) -> Pairs:
        split = split_off_dev(files, self.pairs, self.triplets, self.shares[0], self.split_seed)
        self.count("pairs split off as the dev set", len(split.dev.rows))
        self.count("pairs and triplets left out because they touch the dev set", split.left_out)
        self.pairs, self.triplets = split.train, split.triplets
        return split.dev

    def connect(self, encoder: Any) -> None:
        if not (self.uses_all_pairs or self.uses_pairs or self.uses_triplets):
            raise InputError("Nothing says what examples to draw. In the task's bind, call data.serve(['triplets']).")

    def training_texts(self) -> Iterator[tuple[str | None, Sequence[str]]]:
        for first in range(0, len(self.train_rows), TEXTS_A_BLOCK):
            yield None, [self.texts[row] for row in self.train_rows[first : first + TEXTS_A_BLOCK]]

    def make_batch(self, rows: np.ndarray, mine: slice, chance: np.random.Generator) -> MessageBatch:
        # An epoch is a pass over the first kind of data. The others are drawn at random.
        drawn = [rows, *(chance.integers(len(source), size=len(rows)) for source in self._sources[1:])]
        columns = [source[picks] for source, picks in zip(self._sources, drawn, strict=True)]
        batch, first_pair_column = MessageBatch(rows, mine), int(self.uses_all_pairs)
        if self.uses_all_pairs:
            columns[0], batch.matrix_column = self._with_neighbours(columns[0], chance), 0
            batch.all_labels, batch.all_weights = self._all_pairs(columns[0])
        if self.uses_pairs:
            picks, batch.pair_columns = drawn[first_pair_column], slice(first_pair_column, first_pair_column + 2)
            batch.pair_labels, batch.pair_is_similar = (
                torch.tensor(each[picks], dtype=torch.float32) for each in (self.pairs.labels, self._similar)
            )
        if self.uses_triplets:
            batch.triplet_columns = slice(-3, None)
        batch.messages = np.column_stack(columns)
        return batch

    def _with_neighbours(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        assert self.messages is not None
        chosen: list[int] = []
        for number in self.messages.conversation[rows]:
            first, last = self.messages.starts[number : number + 2]
            chosen += (first + rng.choice(last - first, min(_GROUP, last - first), replace=False)).tolist()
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
