"""Hydra's sweep syntax as Optuna's distributions."""

from typing import Any

from hydra.core.override_parser.types import ChoiceSweep, IntervalSweep, Override, RangeSweep
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from ..errors import InputError

_DIGITS = 4  # of a drawn number, so that its folder's name can be read and typed


def distribution_of(override: Override) -> BaseDistribution:
    """A choice is among its values as they were typed, so that lists and mappings can be chosen too."""
    sweep = override.value()
    try:
        if isinstance(sweep, IntervalSweep):
            is_whole = isinstance(sweep.start, int) and isinstance(sweep.end, int)
            kind: Any = IntDistribution if is_whole else FloatDistribution
            return kind(sweep.start, sweep.end, log="log" in sweep.tags)
        if isinstance(sweep, RangeSweep) and (values := list(sweep.range())) and isinstance(values[0], int):
            return IntDistribution(min(values), max(values), step=abs(int(sweep.step)))
        if isinstance(sweep, ChoiceSweep | RangeSweep):
            return CategoricalDistribution(list(override.sweep_string_iterator()))
    except ValueError as error:
        raise InputError(f"{override.input_line} is no range to search ({error}). Correct its ends.") from error
    raise InputError(f"{override.input_line} cannot be searched. Use interval(), range() or choice().")


def rounded(value: Any, distribution: BaseDistribution) -> Any:
    if not isinstance(distribution, FloatDistribution):
        return value
    shorter = float(f"{value:.{_DIGITS}g}")
    return shorter if distribution.low <= shorter <= distribution.high else value
