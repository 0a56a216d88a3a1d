"""The errors that nearkin reports without a traceback, and the checks that raise them for settings."""

import math
from collections.abc import Collection


class InputError(ValueError):
    """A file, an argument or a setting is wrong. The message gives the cause and the remedy."""


class RunError(RuntimeError):
    """Training failed for a reason that the message explains."""


def require_choice(name: str, value: object, choices: Collection[object]) -> None:
    if value not in list(choices):
        raise InputError(f"{name} is {value!r}. Choose one of: {', '.join(map(str, choices))}.")


def require_number(
    name: str, value: object, low: float = -math.inf, high: float = math.inf, *, whole: bool = False
) -> None:
    """Refuse anything but a finite number from `low` to `high`, both included."""
    kinds = int if whole else int | float
    if isinstance(value, kinds) and not isinstance(value, bool) and math.isfinite(value) and low <= value <= high:
        return
    bounds = f" from {low:g} to {high:g}" if high < math.inf else f" of {low:g} or more" if low > -math.inf else ""
    raise InputError(f"{name} is {value!r}. Give a {'whole ' if whole else ''}number{bounds}.")
