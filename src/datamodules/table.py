"""Any table of texts and labels: the datamodule for a user's own task."""

import logging
from collections.abc import Iterator, Sequence
from itertools import compress, islice
from typing import Any, Literal

import numpy as np
import xxhash

from ..bounds import checked
from ..defaults import defaults_of
from ..errors import InputError
from ..formats.hub import hub_rows, is_hub_name, load_from_hub
from ..formats.paths import PathSpec, as_list, find_files, fingerprint
from ..formats.rows import Row, fold
from ..formats.tables import TABLE_SUFFIXES, Cell, as_number, naming_unused_columns, read_cells, read_table
from .base import TEXTS_A_BLOCK, StepDataModule
from .table_splits import choose_dev, ends_in_groups, ends_in_labels, row_keys, text_columns

log = logging.getLogger(__name__)

Columns = dict[str, list[Any]]
_DEFAULTS = defaults_of("data/table")
_SPLITS_ON_THE_HUB = {"train": "train", "dev": "validation", "test": "test"}


class TableDataModule(StepDataModule):
    """A batch, like each of `splits`, maps a column's name to a list of texts or of numbers. All is held in memory.

    Args:
        columns: The columns to read. A label goes last.
        train, dev, test: Files, a Hub name such as `owner/name:subset@split`, or rows in memory. Without `dev`, a
            tenth is split off.
        numeric: The columns to read as numbers where the format has only text, as CSV does.
        split: Rows that share a text stay on one side. `stratified` takes a tenth of each label in the last column.
            `groups` keeps each class there on one side too.
            `auto` stratifies if that column holds numbers, or short texts that repeat.

    >>> from nearkin.samples import SAMPLES
    >>> data = TableDataModule(["ar", "en"], SAMPLES / "pairs.tsv", batch_size=2)
    >>> data.setup("fit")
    >>> {column: len(texts) for column, texts in data.batch_at(0).items()}
    {'ar': 2, 'en': 2}
    """

    @checked("data")
    def __init__(
        self,
        columns: Sequence[str] | None,
        train: Any,
        dev: Any = None,
        test: Any = None,
        numeric: Sequence[str] | None = None,
        split: Literal["auto", "groups", "stratified"] = _DEFAULTS["split"],
        **common: Any,
    ) -> None:
        super().__init__(**common)
        if train is None or not columns or isinstance(columns, str):
            raise InputError("data=table needs a file in data.train, and a list of names in data.columns.")
        self.columns = [str(name) for name in columns]
        self.paths = self.files_of(self.columns, train=train, dev=dev, test=test)
        self._numeric, self._split = [numeric] if isinstance(numeric, str) else list(numeric or ()), split
        if unknown := [name for name in self._numeric if name not in self.columns]:
            raise InputError(f"data.numeric names {unknown[0]}. Choose from data.columns: {', '.join(self.columns)}.")
        self.splits: dict[str, Columns] = {}

    def load(self) -> None:
        rows = {split: self._read(split, spec) for split, spec in self.paths.items()}
        self._check_kinds(rows)
        last_is_label = self._split == "stratified" or ends_in_labels(rows["train"])
        self._texts = text_columns(rows["train"], [*rows.get("dev", []), *rows.get("test", [])], last_is_label)
        if "dev" not in rows:
            is_held = self._choose_dev(rows["train"], last_is_label and self._split != "groups")
            rows["dev"] = [row for row, held in zip(rows["train"], is_held, strict=True) if held]
            rows["train"] = [row for row, held in zip(rows["train"], is_held, strict=True) if not held]
            self.count("rows split off as the dev set", len(rows["dev"]))
        for split, found in rows.items():
            self.splits[split] = {name: [row[index] for row in found] for index, name in enumerate(self.columns)}
        self.train_size, self.has_test = len(rows["train"]), "test" in rows
        self.keep_apart()
        self.count("training rows", self.train_size)

    def _read(self, split: str, spec: PathSpec) -> list[list[Cell]]:
        entries = as_list(spec)
        named = [entry for entry in entries if is_hub_name(entry)]
        paths = [entry for entry in entries if entry not in named]
        files = find_files(paths, TABLE_SUFFIXES) if paths or not named else []
        self.fingerprints[split] = fingerprint(files)

        def rows() -> Iterator[Row]:
            for file in files:
                table = read_table(file, self.columns, "Set data.columns.", self.encoding)
                yield from naming_unused_columns(table, self.columns)
            for name in named:
                yield from naming_unused_columns(self._labelled_hub_rows(name, split), self.columns)

        found = list(islice(read_cells(rows(), self.columns, self._numeric), self.limit if split == "train" else None))
        if not found:
            raise InputError(f"data.{split} holds no rows. Check the file.")
        if named:
            digest = xxhash.xxh3_128()
            for row in found:
                digest.update(repr(row).encode())
            self.fingerprints[split] = digest.hexdigest()
        return found

    def _labelled_hub_rows(self, name: str, split: str) -> Iterator[Row]:
        """The Hub gives the class -1 to a row that has no label, as in most test splits."""
        from datasets import ClassLabel

        dataset, wanted = load_from_hub(name, _SPLITS_ON_THE_HUB[split]), set(map(fold, self.columns))
        classes = [
            key for key, kind in dataset.features.items() if isinstance(kind, ClassLabel) and fold(key) in wanted
        ]
        unlabelled = sum(-1 in labels for labels in zip(*(dataset[key][:] for key in classes), strict=True))
        self.count(f"{split} rows skipped because they have no label", unlabelled)
        return (row for row in hub_rows(dataset, name) if all(row.fields[key] != -1 for key in classes))

    def _check_kinds(self, rows: dict[str, list[list[Cell]]]) -> None:
        for index, name in enumerate(self.columns):
            if len({isinstance(found[0][index], str) for found in rows.values()}) > 1:
                raise InputError(f"{name} holds numbers in one split and text in another. Set data.numeric=[{name}].")
            cells = (row[index] for row in rows["train"])
            if all(isinstance(cell, str) and as_number(cell) is not None for cell in cells):
                log.info("The column %s is read as text. To get its numbers, set data.numeric=[%s].", name, name)

    def _choose_dev(self, rows: list[list[Cell]], by_label: bool) -> Sequence[bool]:
        if by_label:
            log.info("The dev set takes a tenth of each %s, as far as rows that share a text allow.", self.columns[-1])
        linking = {*self._texts, *([len(self.columns) - 1] if not by_label and ends_in_groups(rows) else [])}
        keys = row_keys(rows, sorted(linking)) if self.drops_leaks else None
        is_held = choose_dev(rows, keys, by_label, self.split_seed)
        if not any(is_held):
            raise InputError("No label has two different rows, so no dev set can be split off. Name one in data.dev.")
        return is_held

    def _keys(self, split: str) -> np.ndarray:
        return row_keys(list(zip(*self.splits[split].values(), strict=True)), self._texts)

    def training_keys(self) -> np.ndarray:
        return self._keys("train")

    def scored_keys(self) -> dict[str, np.ndarray]:
        return {split: self._keys(split) for split in self.splits if split != "train"}

    def leave_out(self, leaks: np.ndarray) -> int:
        self.splits["train"] = {name: list(compress(cells, ~leaks)) for name, cells in self.splits["train"].items()}
        self.train_size = int((~leaks).sum())
        return int(leaks.sum())

    def training_texts(self) -> Iterator[tuple[str | None, Sequence[str]]]:
        for name, cells in self.splits["train"].items():
            if isinstance(cells[0], str):
                yield from (
                    (name, cells[first : first + TEXTS_A_BLOCK]) for first in range(0, len(cells), TEXTS_A_BLOCK)
                )

    def make_batch(self, rows: np.ndarray, mine: slice, chance: np.random.Generator) -> Columns:
        return {name: [cells[row] for row in rows[mine]] for name, cells in self.splits["train"].items()}
