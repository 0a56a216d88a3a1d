"""The one check against leaks: no training row may give away a row that is scored."""

import logging
from collections.abc import Mapping, Sequence

import numpy as np
from lightning import LightningDataModule

from ..errors import InputError

log = logging.getLogger(__name__)


class KeepsSplitsApart(LightningDataModule):
    """The part of `StepDataModule` that counts rows, and leaves out those that leak."""

    drops_leaks = True  # a run's record may pin it to False

    def __init__(self) -> None:
        super().__init__()
        self.fingerprints: dict[str, str] = {}
        self.labelling = ""  # any settings that decide the labels of the scored rows
        self.counts: dict[str, int] = {}
        self.set_name = ""  # its name among several sets
        self._has_only_leaks = False

    def training_keys(self) -> np.ndarray | None:
        """[rows, any] numbers, of which a training row shares one with each dev or test row that it gives away."""
        return None

    def scored_keys(self) -> Mapping[str, np.ndarray]:
        """All such numbers of `dev`, and of `test`."""
        return {}

    def leave_out(self, leaks: np.ndarray) -> int:
        """Drop what `leaks` marks among the rows of `training_keys`. Returns how many training rows that makes."""
        raise NotImplementedError

    def leaks_into(self, keys: Sequence[np.ndarray]) -> np.ndarray:
        """For each row of `training_keys`, whether it has one of `keys`."""
        own = self.training_keys()
        if own is None:
            return np.zeros(0, dtype=bool)
        scored = np.concatenate([np.empty(0, np.int64), *(each.ravel() for each in keys)])
        return np.asarray(np.isin(own, scored).any(1))

    def keep_apart(self, others: Sequence["KeepsSplitsApart"] = ()) -> None:
        """Leave out the training rows that give away a row which these sets, or else this one, score."""
        scored = [data.scored_keys() for data in others or [self]]
        if not others and len(scored[0].get("test", ())) and np.isin(scored[0]["test"], scored[0].get("dev", ())).all():
            log.warning("Every test row is in dev too. Dev selects the model, so the test figures flatter it.")
        leaks = self.leaks_into([keys for of_a_set in scored for keys in of_a_set.values()])
        if not self.drops_leaks or not leaks.any():
            return
        if leaks.all():  # which matters only to training, since a model may well be scored on its training data
            self._has_only_leaks = True
        else:
            where = "another set's dev or test" if others else "dev or test"
            self.count(f"training rows removed because they occur in {where}", self.leave_out(leaks))

    def require_rows_of_its_own(self) -> None:
        """Refuse to train on nothing but scored rows. Of a datamodule that gives no keys, only fingerprints tell."""
        if self._has_only_leaks:
            raise InputError(
                "Every training row also occurs in dev or test, or shares a text with a row there, so none is left "
                "to train on. Give separate data, or leave out data.dev to have it split off."
            )
        train = self.drops_leaks and self.fingerprints.get("train")
        if same := [split for split in ("dev", "test") if train and self.fingerprints.get(split) == train]:
            raise InputError(f"data.{same[0]} holds the same data as data.train. Give rows that are not trained on.")

    def count(self, what: str, number: int) -> None:
        """Tell the user, and `result.json`, how many there are of something."""
        if number:
            what += f" ({self.set_name})" if self.set_name else ""
            self.counts[what] = int(number)
            log.info("%s: %s", what[:1].upper() + what[1:], f"{number:,}")
