"""Plans and traces for the two execution tasks."""

import logging
from array import array
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np
from sklearn.metrics import balanced_accuracy_score
from sklearn.tree import DecisionTreeClassifier

from ..bounds import Flag, checked
from ..defaults import defaults_of
from ..detection.reading import find_plan_files, read_plans
from ..detection.table import PlanTable, View
from ..encoders.plans.batch import PlanBatch
from ..errors import InputError
from ..formats.paths import fingerprint
from ..samples import SAMPLES
from ..splits import split_groups
from .base import Pinnable, StepDataModule

log = logging.getLogger(__name__)

_DEV_SHARE, _DEV_ROWS = 0.2, 3000
_SPLITS_TRIED = 20
_DEFAULTS = {"benign": defaults_of("data/benign_plans"), "both": defaults_of("data/labelled_plans")}


@dataclass
class TrainingPlans(PlanBatch, Pinnable):
    """One device's plans, with the places of each role among them."""

    anchors: slice
    views: slice  # of the anchors, in their order
    negatives: slice  # adversarial plans, if the data has both classes


class PlanDataModule(StepDataModule):
    """Agents' runs for the two execution tasks. An epoch is one pass over the benign training plans.

    Args:
        view: How a plan is varied, as the fields of `detection.table.View`. None takes the stage's published view.
        classes: With `both`, for Stage 2, a batch also holds as many adversarial plans as anchors. With `benign`, for
            Stage 1, labels are optional, adversarial plans are left out, and the anchors are varied too.
        attack_calls: Learn from `attack_call_ids`, where rows have it. None does so for `both`.
        train, dev, test: Files of traces or plans, or their rows in memory. No `train` takes the bundled sample.
        features: The version of the provenance features. None is 1 for `benign`, and 3 for `both`. An encoder
            that needs another has the traces read again.

    >>> data = PlanDataModule(classes="benign")
    >>> data.setup("fit")
    >>> data.adversarial[data.rows["train"]].any().item()
    False
    """

    bundled_sample: ClassVar[dict[str, Path]] = {"train": SAMPLES / "traces.jsonl", "dev": SAMPLES / "dev_traces.jsonl"}

    @checked("data")
    def __init__(
        self,
        view: dict[str, Any] | None = None,
        classes: Literal["benign", "both"] = "both",
        attack_calls: Flag | None = None,
        train: Any = None,
        dev: Any = None,
        test: Any = None,
        features: Literal[1, 2, 3] | None = None,
        **common: Any,
    ) -> None:
        if not isinstance(view, Mapping | None):
            raise InputError(f"data.view is {view!r}. Give its settings by name, and a file as train=.")
        defaults = _DEFAULTS[classes]
        if unknown := (view or {}).keys() - defaults["view"].keys():
            raise InputError(
                f"There is no setting data.view.{min(unknown)}. Its keys are {', '.join(defaults['view'])}."
            )
        super().__init__(**{"batch_size": defaults["batch_size"]} | common)
        self._paths = self.files_of(train=train, dev=dev, test=test)
        self.view, self.labelled = View(**(view or defaults["view"])), classes == "both"
        self.attack_calls = defaults["attack_calls"] if attack_calls is None else attack_calls
        self.features: int = features or defaults["features"]
        self._graph = True
        self.table = PlanTable()
        self.rows: dict[str, np.ndarray] = {}
        self.first_plan_row = ""  # where the first row without provenance is

    def load(self) -> None:
        self.table, self.rows, keys = PlanTable(), {}, array("q")
        files = {split: find_plan_files(spec) for split, spec in self._paths.items()}
        for split, found in files.items():
            self.fingerprints[split], first = fingerprint(found), len(self.table)
            plans = read_plans(found, self.encoding, labelled=self.labelled, features=self.features)
            for plan in islice(plans, self.limit if split == "train" else None):
                self.table.append(plan)
                keys.append(plan.content_key)
                if not plan.has_provenance and not self.first_plan_row:
                    self.first_plan_row = f"data.{split}, row {plan.id}"
            self.rows[split] = np.arange(first, len(self.table))
        self._keys, self.adversarial = np.asarray(keys), np.asarray(self.table.labels) == 1
        if not self.labelled:
            self.count("adversarial plans left out", int(self.adversarial.sum()))
            self.rows = {split: rows[~self.adversarial[rows]] for split, rows in self.rows.items()}
        self._files = files
        self._require_usable()
        if "dev" not in self.rows:
            self._split_off_dev()
        self.has_test = "test" in self.rows
        self._divide_classes()
        self.keep_apart()
        if self.labelled:
            self._warn_of_leak()

    def _require_usable(self) -> None:
        for split, rows in self.rows.items():
            if not self._is_usable(rows):
                needed = "both benign and adversarial rows" if self.labelled else "at least two benign rows"
                raise InputError(
                    f"{self._files[split][0]}, field label: data.{split} needs {needed}, and has "
                    f"{(~self.adversarial[rows]).sum()} benign and {self.adversarial[rows].sum()} adversarial. "
                    "Add some."
                )

    def _divide_classes(self) -> None:
        train = self.rows["train"]
        self.benign_rows, self.adversarial_rows = train[~self.adversarial[train]], train[self.adversarial[train]]
        self.train_size = len(self.benign_rows)
        self.count("benign training plans", self.train_size)
        self.count("adversarial training plans", len(self.adversarial_rows))

    def training_keys(self) -> np.ndarray:
        return self._keys[self.rows["train"], None]

    def scored_keys(self) -> dict[str, np.ndarray]:
        return {split: self._keys[rows] for split, rows in self.rows.items() if split != "train"}

    def leave_out(self, leaks: np.ndarray) -> int:
        self.rows["train"] = self.rows["train"][~leaks]
        self._require_usable()
        self._divide_classes()
        return int(leaks.sum())

    def use_features(self, version: int) -> None:
        if self.table.features_version not in (None, version):
            log.info("This encoder needs the traces read again. data.features=%d saves that time.", version)
            self.features = version
            self.load()

    def _is_usable(self, rows: np.ndarray) -> bool:
        return len(set(self.adversarial[rows])) == 2 if self.labelled else len(rows) >= 2

    def _split_off_dev(self) -> None:
        rows = self.rows["train"]
        tasks, share = [self.table.tasks[row] for row in rows], min(_DEV_SHARE, _DEV_ROWS / len(rows))
        for attempt in range(_SPLITS_TRIED):
            held = split_groups(tasks, (1 - share, share), self.split_seed * _SPLITS_TRIED + attempt)[1]
            in_dev = np.array([task in held for task in tasks])
            if self._is_usable(rows[in_dev]) and self._is_usable(rows[~in_dev]):
                self.rows |= {"train": rows[~in_dev], "dev": rows[in_dev]}
                self.count(f"plans of {len(held):,} tasks split off as the dev set", int(in_dev.sum()))
                return
        raise InputError(f"{len(set(tasks))} tasks are too few to split off a usable dev set. Name one with data.dev.")

    def _warn_of_leak(self) -> None:
        rows = np.random.default_rng(0).permutation(self.rows["train"])[:20_000]
        metadata, labels = np.log1p(self.table.metadata_summary(rows)), self.adversarial[rows]
        tree = DecisionTreeClassifier(max_depth=3, class_weight="balanced", random_state=0).fit(
            metadata[::2], labels[::2]
        )
        if (
            len(set(labels[1::2])) == 2
            and (accuracy := balanced_accuracy_score(labels[1::2], tree.predict(metadata[1::2]))) >= 0.95
        ):
            log.warning(
                "Metadata alone (tier, volume, sensitivity) predicts the label with %.0f%% balanced accuracy. If it "
                "was set from the label, the model will learn that leak, and fail on real runs.",
                100 * accuracy,
            )

    def connect(self, encoder: Any) -> None:
        self._graph = not encoder.needs_provenance

    def make_batch(self, rows: np.ndarray, mine: slice, chance: np.random.Generator) -> TrainingPlans:
        anchors = self.benign_rows[rows[mine]].tolist()
        first, second = (
            [(self.view, seed) for seed in seeds[mine].tolist()]
            for seeds in chance.integers(2**62, size=(2, len(rows)))
        )
        size = len(anchors)
        if self.labelled:
            negatives = chance.choice(self.adversarial_rows, len(rows))[mine].tolist()
            plans = self.table.batch(anchors * 2 + negatives, [*[None] * size, *second], self._graph)
        else:
            plans = self.table.batch(anchors * 2, first + second, self._graph)
        return TrainingPlans(
            **vars(plans), anchors=slice(size), views=slice(size, 2 * size), negatives=slice(2 * size, None)
        )
