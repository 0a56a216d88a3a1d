"""The model-written scenarios, of which every fourth is kept for selection."""

from functools import cache
from pathlib import Path

import yaml

_HELD_OUT_OF = 4


def held_out(items, split):
    return [item for place, item in enumerate(items) if (place % _HELD_OUT_OF == _HELD_OUT_OF - 1) == (split == "dev")]


@cache
def written(name):
    return yaml.safe_load((Path(__file__).parent / f"{name}.yaml").read_text(encoding="utf-8"))


def written_for(split, name):
    """Each list of the file, its wordings too, is divided between the splits."""
    return {key: held_out(part, split) if isinstance(part, list) else part for key, part in written(name).items()}
