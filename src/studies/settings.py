"""A sweep's jobs, sorted into settings by what they really ran with, and the settings by the data that scored them."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean
from typing import Any

from ..errors import InputError
from ..runs.record import flatten, is_free
from ..runs.result import trained_metric
from ..storage.run_folder import RunFolder
from ..storage.sweep_folder import SweepFolder

_NO_SETTINGS = ("seed", "note", "tags")
_DECIDE_A_SPLIT = ("data.split_seed", "data.split", "data.limit", "data.dev_share", "data.test_share", "data.weights")
_CHOOSE_DATA = ("data", "data_sets", "task", "experiment")


@dataclass(eq=False)
class Job:
    """A job's record, with the result of its run if that has finished."""

    name: str
    overrides: dict[str, str]
    status: str
    error: str
    launch: str
    result: dict[str, Any]
    run: RunFolder

    @cached_property
    def config(self) -> dict[str, Any]:
        """Empty unless it has finished."""
        if not self.result:
            return {}
        manifest, values = self.run.stored()
        return flatten(values) | manifest["choices"]

    @cached_property
    def draws(self) -> dict[str, Any]:
        return {name: array for name, array in self.run.scores().items() if name.startswith("draws/")}

    @property
    def dev(self) -> float:
        return trained_metric(self.result)

    def has_rows_of(self, other: "Job", split: str) -> bool:
        """A run that stored no digest of its rows is judged by its files, and by the settings that split them."""
        mine, theirs = (job.result["data"]["rows"].get(split) for job in (self, other))
        if mine and theirs:
            return mine == theirs
        files = [job._fingerprints(split) or job._fingerprints() for job in (self, other)]
        return files[0] == files[1] and all(self.config.get(key) == other.config.get(key) for key in _DECIDE_A_SPLIT)

    def ranks_with(self, other: "Job") -> bool:
        """They must share their dev rows, and their training data unless the sweep varies that."""
        swept = [key for key, value in self.overrides.items() if other.overrides.get(key, value) != value]
        swept += self.overrides.keys() ^ other.overrides.keys()
        varies_data = any(key in _CHOOSE_DATA or (key.startswith("data") and is_free(key)) for key in swept)
        return (
            self.result["metric"] == other.result["metric"]
            and self.has_rows_of(other, "dev")
            and (varies_data or self._fingerprints() == other._fingerprints())
        )

    def _fingerprints(self, split: str | None = None) -> dict[str, str]:
        """Those of one split, or of all but test."""
        parts = {part: part.rpartition("/")[2] for part in self.result["data"]["fingerprints"]}
        wanted = (part for part, name in parts.items() if (name == split if split else not name.startswith("test")))
        return {part: self.result["data"]["fingerprints"][part] for part in wanted}


@dataclass(eq=False)
class Setting:
    """The jobs that differ only in their seed."""

    values: dict[str, str]
    jobs: list[Job] = field(default_factory=list)

    @property
    def name(self) -> str:
        return " ".join(f"{key}={value}" for key, value in self.values.items() if value) or "defaults"

    @property
    def finished(self) -> dict[int, Job]:
        """By seed. Two jobs that spell one run differently count once."""
        return {job.result["seed"]: job for job in self.jobs if job.result}

    @property
    def dev(self) -> float | None:
        return fmean(job.dev for job in self.finished.values()) if self.finished else None

    def count(self, status: str) -> int:
        jobs = self.finished.values() if status == "shipped" else self.jobs
        return sum(job.status == status for job in jobs)


def read_jobs(sweep: SweepFolder) -> list[Job]:
    if not sweep.exists:
        raise InputError(f"{sweep.path} is no sweep's folder. Name the output_dir of a sweep.")
    jobs = []
    for record in sweep.jobs():
        if result := record["result"]:
            record |= {"status": "shipped" if result["shipped"] else "lost", "error": ""}
        elif record["status"] in ("shipped", "lost"):  # its result has been removed since
            record["status"] = "unfinished"
        about = (record[name] for name in ("job", "overrides", "status", "error", "launch"))
        jobs.append(Job(*about, result=result or {}, run=RunFolder(sweep.path / record["job"])))  # type: ignore[misc]
    return jobs


def settings_by_data(sweep: SweepFolder) -> list[list[Setting]]:
    """The settings that can be ranked together, in the order that they were asked for. Most sweeps give one list."""
    jobs = read_jobs(sweep)
    swept = list(dict.fromkeys(key for job in jobs for key in job.overrides if key != "seed"))
    keys = swept + _changed_between_launches(sweep, jobs, swept)
    values = {job.name: {key: _value(job, key) for key in keys} for job in jobs}
    groups: list[list[Job]] = []
    for job in (job for job in jobs if job.result):
        if not (fitting := [group for group in groups if job.ranks_with(group[0])]):
            groups.append([])
        (fitting[0] if fitting else groups[-1]).append(job)
    groups = groups or [[]]
    for job in (job for job in jobs if not job.result):
        alike = [each for each in jobs if each.result and _swept(each) == _swept(job)]
        alike = [each for each in alike if each.launch == job.launch] or alike
        values[job.name] = values[alike[-1].name] if alike else values[job.name]
        next(group for group in groups if not alike or alike[-1] in group).append(job)
    by_data = []
    for group in groups:
        settings: dict[tuple, Setting] = {}
        for job in (job for job in jobs if job in group):
            identity = tuple(map(plain, values[job.name].values()))
            settings.setdefault(identity, Setting(values[job.name])).jobs.append(job)
        by_data.append(list(settings.values()))
    return by_data


def ranked(settings: list[Setting]) -> list[Setting]:
    """By dev alone. Those with no finished job come last."""
    results = [job.result for setting in settings for job in setting.finished.values()]
    sign = -1 if results and results[0]["higher_is_better"] else 1
    return sorted(settings, key=lambda setting: (setting.dev is None, sign * (setting.dev or 0)))


def plain(value: str) -> float | str:
    """So that 1e-4 is 0.0001, and True is true."""
    try:
        return float(value) if value.lower() != "nan" else value
    except ValueError:
        return value.lower() if value in ("True", "False") else value.replace(" ", "").replace("None", "null")


def _swept(job: Job) -> dict[str, str]:
    return {key: value for key, value in job.overrides.items() if key != "seed"}


def _value(job: Job, key: str) -> str:
    if key in job.overrides or not job.config:
        return job.overrides.get(key, "")
    return "null" if job.config.get(key) is None else str(job.config[key])


def _changed_between_launches(sweep: SweepFolder, jobs: list[Job], swept: list[str]) -> list[str]:
    """The keys in which finished jobs differ although nobody swept them, nor a key that they follow from."""
    finished = [job for job in jobs if job.result]
    formats = {job.result["format_version"] for job in finished}
    keys = dict.fromkeys(key for job in finished for key in job.config)
    # Where a later command was refused a job's folder, the job's launch is no longer that of its run.
    refused = {record["job"] for record in sweep.jobs() if record["status"] == "refused"}
    changed = []
    for key in (key for key in keys if key not in (*swept, *_NO_SETTINGS) and not is_free(key)):
        having = [job for job in finished if key in job.config or job.result["format_version"] == max(formats)]
        of_each = [(job, plain(_value(job, key))) for job in having]
        if len({value for _, value in of_each}) > 1 and not (key.endswith("_target_") and len(formats) > 1):
            in_launches = Counter(launch for launch, _ in {(j.launch, v) for j, v in of_each if j.name not in refused})
            in_settings = Counter(setting for setting, _ in {(repr(_swept(job)), value) for job, value in of_each})
            if max(in_launches.values(), default=1) == 1 or max(in_settings.values()) > 1:
                changed.append(key)
    return changed
