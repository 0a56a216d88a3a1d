"""Times as exports and spreadsheets spell them, in seconds since 1970."""

import math
import re
from datetime import UTC, date, datetime
from decimal import Decimal

from dateutil import parser

from ..errors import InputError

_NUMBER = re.compile(r"-?\d+([.,]\d+)?([eE][+-]?\d+)?")
_DAY_OR_MONTH_FIRST = re.compile(r"(\d{1,2})([/.-])(\d{1,2})\2\d{2,4}")
# Seconds would put this in the year 5138, so a larger number counts milliseconds or less.
_LATEST_SECONDS = 1e11


def seconds_of(value: object) -> float | None:
    """A time without a zone is taken as UTC."""
    text = value.isoformat() if isinstance(value, date) else "" if value is None else str(value).strip()
    if text.lower() in ("", "null", "none", "nan"):
        return None
    if (isinstance(value, int | float | Decimal) or _NUMBER.fullmatch(text)) and not isinstance(value, bool):
        seconds = float(text.replace(",", "."))
        if math.isfinite(seconds):
            while abs(seconds) > _LATEST_SECONDS:
                seconds /= 1000
            return seconds
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        moment = _spelt_otherwise(text)
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def _spelt_otherwise(text: str) -> datetime:
    remedy = "Write times as 2024-03-02T14:05:00, or in seconds."
    numbers = _DAY_OR_MONTH_FIRST.match(text)
    dotted = numbers is not None and numbers[2] == "."
    if numbers and not dotted and int(numbers[1]) != int(numbers[3]) and max(int(numbers[1]), int(numbers[3])) <= 12:
        raise InputError(f"the date {text!r} is ambiguous: its day or its month may come first. {remedy}")
    try:
        # Two defaults, to see whether the text gives the whole date.
        first, second = (
            parser.parse(text[:80], default=datetime(2000 + n, 1 + 2 * n, 1 + n), dayfirst=dotted) for n in (0, 1)
        )
        first.utcoffset()
    except (ValueError, OverflowError, ArithmeticError) as error:
        raise InputError(f"{text[:80]!r} is no time. {remedy}") from error
    if first != second:
        raise InputError(f"{text!r} gives no whole date. {remedy}")
    return first
