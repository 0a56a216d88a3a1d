"""A stored time as it is shown."""

from datetime import UTC, datetime, timedelta


def date_of(seconds: float | None) -> str | None:
    """In UTC. None too for a time outside the calendar."""
    if seconds is None:
        return None
    try:
        return (datetime.fromtimestamp(0, UTC) + timedelta(seconds=seconds)).isoformat(timespec="seconds")
    except OverflowError:
        return None
