"""Times as exports and spreadsheets spell them, in seconds since 1970."""

import math
import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

from dateutil import parser

from ...errors import InputError

_NUMBER = re.compile(r"-?\d+([.,]\d+)?([eE][+-]?\d+)?")
# As a count of seconds or milliseconds, each of these would lie in the 1970s or the 27th century.
_COMPACT = re.compile(r"(?P<date>(?:19[7-9]|20\d)\d{5})(?P<time>\d{4}|\d{6}(?:[.,]\d+|\d{3})?)?")
_DOTTED_DATE = re.compile(r"(?<![\d.])\d{1,2}\. ?\d{1,2}\. ?\d{2,4}")
_YEAR_FIRST = re.compile(r"(?<![\d:+])\d{4}[/. -]+\d{1,2}[/. -]+\d{1,2}(?![\d:])|\d{8}")
# dateutil reads GMT+3 as POSIX does, three hours behind. People, and JavaScript, mean three hours ahead.
_BEFORE_AN_OFFSET = re.compile(r"(?:GMT|UTC) ?(?=[+-]\d)", re.IGNORECASE)
_ZONE_IN_WORDS = re.compile(r"(?<=\d) \(.*\)$")
# CST, IST, BST and AST each stand for several zones, so they are refused.
_HOURS_AHEAD = {
    **{"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "WET": 0, "WEST": 1, "CET": 1},
    **{"CEST": 2, "EET": 2, "EEST": 3, "MSK": 3, "SGT": 8, "HKT": 8, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11},
}
# Seconds would put this in the year 5138, so a larger number counts milliseconds or less.
_LATEST_SECONDS = 1e11
_REMEDY = "Write times as 2024-03-02T14:05:00+03:00, or in seconds."


def seconds_of(value: object) -> float | None:
    """A time without a zone is taken as UTC."""
    text = value.isoformat() if isinstance(value, date) else "" if value is None else str(value).strip()
    if text.lower() in ("", "null", "none", "nan"):
        return None
    if compact := _COMPACT.fullmatch(text.removesuffix(".0")):
        with suppress(ValueError):
            return _seconds(datetime.fromisoformat(f"{compact['date']}T{compact['time'] or '00'}"))
    if (isinstance(value, int | float | Decimal) or _NUMBER.fullmatch(text)) and not isinstance(value, bool):
        seconds = float(text.replace(",", "."))
        if math.isfinite(seconds):
            while abs(seconds) > _LATEST_SECONDS:
                seconds /= 1000
            return seconds
    try:
        return _seconds(datetime.fromisoformat(text))
    except ValueError:
        return _seconds(_spelt_otherwise(text[:80]))


def _seconds(moment: datetime) -> float:
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def _spelt_otherwise(text: str) -> datetime:
    plain = _BEFORE_AN_OFFSET.sub("", _ZONE_IN_WORDS.sub("", text) if _BEFORE_AN_OFFSET.search(text) else text)

    def parse(day_first: bool, default: datetime = datetime(2000, 1, 1)) -> datetime:
        try:
            moment = parser.parse(plain, default=default, dayfirst=day_first, tzinfos=_offset_of)
            moment.utcoffset()
        except InputError:
            raise
        except (ValueError, OverflowError, ArithmeticError) as error:
            raise InputError(f"{text!r} is no time. {_REMEDY}") from error
        return moment

    is_year_first = bool(_YEAR_FIRST.search(plain))
    is_dotted = bool(_DOTTED_DATE.search(plain)) and not is_year_first  # nobody writes the month first with dots
    moment = parse(day_first=is_dotted)
    if moment != parse(is_dotted, default=datetime(2001, 3, 2)):
        raise InputError(f"{text!r} gives no whole date. {_REMEDY}")
    if not is_dotted and not is_year_first and moment != parse(day_first=True):
        raise InputError(f"the date {text!r} is ambiguous: its day or its month may come first. {_REMEDY}")
    return moment


def _offset_of(zone: str | None, offset: int | None) -> int | None:
    """In seconds. dateutil would ignore a zone that it does not know."""
    if offset is not None or zone is None:
        return offset
    if zone not in _HOURS_AHEAD:
        raise InputError(f"the time zone {zone} is unknown, or stands for several. {_REMEDY}")
    return 3600 * _HOURS_AHEAD[zone]


def date_of(seconds: float | None) -> str | None:
    """In UTC. None too for a time outside the calendar."""
    if seconds is None:
        return None
    try:
        return (datetime.fromtimestamp(0, UTC) + timedelta(seconds=seconds)).isoformat(timespec="seconds")
    except OverflowError:
        return None
