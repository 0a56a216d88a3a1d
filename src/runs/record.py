"""The one record of a run, whether a config or a Python caller began it."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import yaml

from ..defaults import bundled_files
from ..errors import InputError
from ..storage.migrations import USES, fill_in
from ..storage.run_folder import RunFolder
from ..training.signals import is_main_process

LENGTH_SETTINGS = ("trainer.max_epochs", "trainer.max_steps")
_DATA_PATHS = ("train", "dev", "test", "dev_pairs", "test_pairs", "triplets", "database")
# These may change when a run goes on. Data may move, since its fingerprint is checked.
_FREE = re.compile(
    r"output_dir|resume|(trainer\.)?(logger|callbacks).*|checkpoint\..*"
    rf"|data(_sets)?(\.[\w-]+)?\.(num_workers|{'|'.join(_DATA_PATHS)})"
    r"|trainer(\.(devices|accelerator|strategy|num_nodes|max_time|enable_progress_bar))?"
)


@dataclass
class Record:
    """All that decides a run's result, but for the content of its data.

    Attributes:
        values: The content of `config.yaml`.
        choices: The file chosen in each config group. They select the classes, which stored values never do.
        uses: The versions of the defaults that the run began with.
        python_only: The groups that only the caller of `nearkin.fit` can give again, such as a loss of their own.
        extends: The finished run that a new one goes on from.
        fingerprints: Those that a new run's data must have, as another job of its sweep had them.
    """

    values: dict[str, Any]
    choices: dict[str, str]
    uses: dict[str, int] = field(default_factory=USES.copy)
    python_only: Sequence[str] = ()
    extends: RunFolder | None = None
    fingerprints: dict[str, str] | None = None

    @classmethod
    def read(cls, run: RunFolder, like: Mapping[str, Any] | None = None) -> Self:
        """With `like`, it is completed to the keys of that config."""
        manifest, values = run.stored()
        # A file that is cut between two lines is still YAML, and defaults would fill the gap in silence.
        if not run.config_file.read_bytes().endswith(b"\n") or manifest["last_setting"] not in flatten(values):
            raise InputError(f"{run.config_file} is cut short: its last setting or line break is missing. Restore it.")
        record = cls(with_absolute_paths(values), manifest["choices"], run.uses(), manifest["python_only"])
        fill_in(record.values, record.uses, record.choices, like or {})
        return record

    def store_in(self, run: RunFolder) -> None:
        self.values |= {"output_dir": str(run.path), "resume": None}
        fields: dict[str, Any] = {"uses": self.uses, "python_only": self.python_only}
        fields["last_setting"] = list(flatten(self.values))[-1]
        fields |= {"fingerprints": self.fingerprints} if self.fingerprints else {}
        if self.extends is not None:  # the fingerprints make it refuse other data
            fields |= {name: self.extends.manifest().get(name) for name in ("fingerprints", "warm_start")}
            fields["extends"] = {"run": str(self.extends.path.absolute()), "step": self.extends.result()["steps"]}
        run.create(self.choices, yaml.safe_dump(self.values, sort_keys=False, allow_unicode=True), **fields)

    def changes(self, values: Mapping[str, Any], given: Collection[str]) -> list[str]:
        """The settings that decide what is learnt, and that `values` changes, or adds among the `given` keys."""
        old, new = flatten(self.values), flatten(values)
        changed = [key for key in old if not is_same(key, old[key], new.get(key))]
        changed += [key for key in old if old[key] is None and any(name.startswith(f"{key}.") for name in new)]
        # A trainer's key, such as a profiler, may come.
        changed += [key for key in sorted(given) if key in new.keys() - old.keys() and not key.startswith("trainer.")]
        return [key for key in changed if not is_free(key)]


def is_free(key: str) -> bool:
    """Whether it decides nothing of what a run learns."""
    return _FREE.fullmatch(key) is not None


def require_extendable(run: RunFolder) -> None:
    if not is_main_process():  # a helping rank may be here while the first still exports the earlier run
        return
    if not run.finished:
        raise InputError("A run that has not finished resumes in its own folder. Leave out output_dir.")
    run.require_weights()
    if not run.can_be_extended:
        raise InputError(
            f"{run.checkpoints} lacks last.ckpt or best.ckpt, and extending the run needs both, with the optimiser's "
            "state. checkpoint.keep=best removes that."
        )


def is_same(key: str, stored: Any, given: Any) -> bool:
    """One of our classes is the same by any of its import paths, and so is a class that is stored without one."""
    if key.endswith("_target_") and isinstance(stored, str) and re.fullmatch(r"(nearkin\..*)?\w+", stored):
        is_alike = "." not in stored or str(given).startswith("nearkin.")
        return is_alike and stored.rpartition(".")[2] == str(given).rpartition(".")[2]
    return stored == given


def names_only_bundled_classes(group: str, section: Any) -> bool:
    """Whether a section can be built as it is stored, since it selects nothing that the group's own files do not."""

    def classes(values: Any) -> set[str]:
        return {str(value) for key, value in flatten(values).items() if key.endswith("_target_")}

    is_plain = isinstance(section, dict) and not re.search(r"\$\{|\[.*_target_", repr(section))
    return is_plain and "_target_" in section and classes(section) <= classes(bundled_files(group))


def with_absolute_paths(values: dict[str, Any]) -> dict[str, Any]:
    """So that a run resumes from any folder. A Hub name, like a wrong path, stays as it was typed."""
    sets = values["data_sets"].values() if isinstance(values.get("data_sets"), dict) else ()
    places = [(section, name) for section in (values.get("data"), *sets) for name in _DATA_PATHS]
    places += [(values.get("encoder"), "name"), (values.get("task"), "init_from"), (values.get("distil"), "teacher")]
    for section, name in places:
        if isinstance(section, dict) and section.get(name) is not None:
            section[name] = _absolute(section[name])
    return values


def _absolute(value: Any) -> Any:
    if isinstance(value, list):
        return [_absolute(entry) for entry in value]
    if isinstance(value, dict):
        return value | {"path": _absolute(value["path"])} if "path" in value else value
    path = Path(str(value)).expanduser()
    return str(path.absolute()) if path.exists() or re.search(r"[*?\[]", str(value)) else str(value)


def flatten(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in values.items():
        flat |= flatten(value, f"{prefix}{name}.") if isinstance(value, dict) and value else {f"{prefix}{name}": value}
    return flat
