"""Any table of text columns: the datamodule for a user's own task."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

import numpy as np

from ..errors import InputError
from ..formats.paths import PathSpec, find_files, fingerprint
from ..formats.tables import TABLE_SUFFIXES, read_text_columns
from ..splits import split_groups
from .base import StepDataModule

Columns = dict[str, list[str]]
_DEV_SHARE = 0.1


class TableDataModule(StepDataModule):
    """A batch, like each of `splits`, maps a column's name to its texts. The table is held in memory.

    Without `dev`, a tenth is split off, and rows that share the last column's text stay on one side.

    >>> from nearkin.samples import SAMPLES
    >>> data = TableDataModule(["ar", "en"], SAMPLES / "pairs.tsv", batch_size=2)
    >>> data.setup("fit")
    >>> {column: len(texts) for column, texts in data.batch_at(0).items()}
    {'ar': 2, 'en': 2}
    """

    def __init__(
        self,
        columns: Sequence[str] | None,
        train: PathSpec | None,
        dev: PathSpec | None = None,
        test: PathSpec | None = None,
        **common: Any,
    ) -> None:
        super().__init__(**common)
        if not train or not columns or isinstance(columns, str):
            raise InputError("data=table needs a file in data.train, and a list of names in data.columns.")
        self.columns, self.paths = [str(name) for name in columns], {"train": train, "dev": dev, "test": test}
        self.splits: dict[str, Columns] = {}

    def load(self) -> None:
        rows = {split: self._read(split, spec) for split, spec in self.paths.items() if spec is not None}
        if "dev" not in rows:
            held = split_groups((row[-1] for row in rows["train"]), (1 - _DEV_SHARE, _DEV_SHARE), self.split_seed)[1]
            rows["dev"] = [row for row in rows["train"] if row[-1] in held]
            rows["train"] = [row for row in rows["train"] if row[-1] not in held]
            self.count("rows split off as the dev set", len(rows["dev"]))
        for split, found in rows.items():
            self.splits[split] = {name: [row[index] for row in found] for index, name in enumerate(self.columns)}
        self.train_size, self.has_test = len(rows["train"]), "test" in rows
        self.count("training rows", self.train_size)

    def _read(self, split: str, spec: PathSpec) -> list[list[str]]:
        files = find_files(spec, TABLE_SUFFIXES)
        self.fingerprints[split] = fingerprint(files)
        found = list(
            islice(read_text_columns(files, self.columns, self.encoding), self.limit if split == "train" else None)
        )
        if not found:
            raise InputError(f"data.{split} holds no rows. Check the file.")
        return found

    def make_batch(self, rows: np.ndarray, mine: slice, chance: np.random.Generator) -> Columns:
        return {name: [texts[row] for row in rows[mine]] for name, texts in self.splits["train"].items()}
