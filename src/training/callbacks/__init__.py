"""The callbacks of a gated run that a config may name."""

from .early_stopping import DevEarlyStopping
from .selection import Selection

__all__ = ["DevEarlyStopping", "Selection"]
