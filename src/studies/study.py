"""Settings that share a dev set: their table, and each key's effect."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from statistics import fmean
from typing import Any

from ..metrics.differences import RISK, BySeed, Difference, pooled_spread
from .settings import Job, Setting, plain, ranked

NOT_FINISHED = ("failed", "refused", "unfinished")
_ENDS = ("best", "low", "high")


class Study:
    """`against` names the setting to compare with, by some or all of its keys. Of several that fit, it is the best."""

    def __init__(self, settings: list[Setting], against: Mapping[str, str] | None = None) -> None:
        self.asked, self.settings, self.against = settings, ranked(settings), dict(against or {})
        self.scored = [setting for setting in self.settings if setting.finished]
        fitting = [setting for setting in self.scored if _fits(setting, self.against)]
        self.has_named = bool(self.against and fitting)
        self.reference = next(iter(fitting or self.scored), None)
        self.jobs = [job for setting in self.scored for job in setting.finished.values()]
        self.metric = self.jobs[0].result["metric"] if self.jobs else ""
        self.sign = 1 if not self.jobs or self.jobs[0].result["higher_is_better"] else -1
        self.has_rows = all("draws/dev/trained" in job.draws for job in self.jobs)

    def by_seed(self, setting: Setting, split: str = "dev") -> BySeed:
        """Of the best trained checkpoints. A job that was tested on other rows than the reference has no figure."""
        first = next(iter((self.reference or setting).finished.values()))
        jobs = {seed: job for seed, job in setting.finished.items() if self.metric in job.result["trained"][split]}
        jobs = {seed: job for seed, job in jobs.items() if split == "dev" or job.has_rows_of(first, split)}
        values = {seed: job.result["trained"][split][self.metric] for seed, job in jobs.items()}
        return _with_draws(values, jobs, split, "trained")

    @cached_property
    def behind(self) -> dict[str, dict[Setting, Difference | None]]:
        """For dev and test, how much worse each setting is than the reference.

        The best was picked from all settings, so the risk is shared among all pairs: the intervals hold together.
        """
        others = len(self.scored) - 1
        risk = RISK / max(others if self.has_named and self._names_all_keys() else others * (others + 1) / 2, 1)
        found: dict[str, dict[Setting, Difference | None]] = {}
        for split in ("dev", "test"):
            seeds = {setting: self.by_seed(setting, split) for setting in self.scored}
            pooled, found[split] = pooled_spread(list(seeds.values())), {}
            for setting, own in seeds.items():
                first = seeds[self.reference or setting]
                gap = (first - own if self.sign > 0 else own - first).difference(risk, pooled)
                is_itself = setting is self.reference and gap and gap.low is not None
                found[split][setting] = Difference(0.0, 0.0, 0.0) if is_itself else gap
        return found

    def _names_all_keys(self) -> bool:
        return sum(_fits(setting, self.against) for setting in self.scored) == 1

    @cached_property
    def gains(self) -> dict[Setting, Difference | None]:
        """On dev, over each setting's own warm start. These intervals too hold together."""
        gains = {}
        for setting in self.scored:
            jobs, trained = setting.finished, self.by_seed(setting)
            start = _with_draws(
                {seed: job.result["warm_start"] for seed, job in jobs.items()}, jobs, "dev", "warm_start"
            )
            gains[setting] = (trained - start if self.sign > 0 else start - trained).difference(RISK / len(self.scored))
        return gains

    def rows(self) -> list[dict[str, Any]]:
        """Those of `settings.csv`."""
        figures = dict.fromkeys(
            name for job in self.jobs for name in job.result["trained"]["dev"] if name != self.metric
        )
        rows = []
        for setting in self.settings:
            results = [job.result for job in setting.finished.values()]
            row = setting.values | {"seeds": len(results), "shipped": setting.count("shipped")}
            own: dict[str, Any] = {"warm_start": _mean(each["warm_start"] for each in results), "dev": setting.dev}
            own["test"] = _mean(each["trained"]["test"].get(self.metric) for each in results)
            own |= {name: _mean(each["trained"]["dev"].get(name) for each in results) for name in figures}
            for split, prefix in (("dev", "behind"), ("test", "test_behind")):
                difference = self.behind[split].get(setting) or (None, None, None)
                own |= {f"{prefix}_{end}": value for end, value in zip(_ENDS, difference, strict=True)}
            rows.append(row | own | {status: setting.count(status) for status in NOT_FINISHED})
        return rows

    def effects(self) -> list[dict[str, Any]]:
        """Those of `effects.csv`. Only settings that agree in all other keys are paired."""
        rows = []
        for key in self.asked[0].values if self.asked else ():
            values = list(
                {plain(each.values[key]): each.values[key] for each in self.asked if each.values[key]}.values()
            )
            named = [value for value in values if key in self.against and plain(value) == plain(self.against[key])]
            against = next(iter(named or values), "")
            for value in (value for value in values if value != against):
                pairs = [
                    self.by_seed(setting) - self.by_seed(other)
                    for setting in self.scored
                    for other in self.scored
                    if _fits(setting, {key: value}) and _fits(other, setting.values | {key: against})
                ]
                most = max((len(pair.values) for pair in pairs), default=0)  # so that one failed job costs no seed
                whole = [pair for pair in pairs if len(pair.values) == most]
                effect, low, high = (whole and BySeed.mean(whole).difference()) or (None, None, None)
                rows.append(
                    {"key": key, "value": value, "against": against, "effect": effect, "low": low, "high": high}
                )
        return rows


def _fits(setting: Setting, values: Mapping[str, str]) -> bool:
    return all(key in setting.values and plain(setting.values[key]) == plain(value) for key, value in values.items())


def _with_draws(values: dict[int, float], jobs: dict[int, Job], split: str, model: str) -> BySeed:
    name = f"draws/{split}/{model}"
    if not jobs or not all(name in job.draws for job in jobs.values()):
        return BySeed(values)
    groups = int(next(iter(jobs.values())).draws[f"draws/{split}/groups"])
    return BySeed(values, {seed: job.draws[name] for seed, job in jobs.items()}, groups)


def _mean(values: Iterable[float | None]) -> float | None:
    """None unless every seed has one."""
    every = list(values)
    known = [value for value in every if value is not None]
    return fmean(known) if known and known == every else None
