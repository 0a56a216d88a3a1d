"""Data sets on the Hugging Face Hub, named as `owner/name`, `owner/name:subset` or `owner/name:subset@split`."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..errors import InputError
from .paths import format_suffix
from .rows import Row
from .tables import TABLE_SUFFIXES

_NAME = re.compile(r"(?P<path>\w[\w.-]*/\w[\w.-]*)(:(?P<subset>[\w.-]+))?(@(?P<split>[\w.]+))?")


def is_hub_name(entry: str) -> bool:
    """A name whose first part is a folder here is a path, as is one with a table's suffix."""
    path = Path(entry)
    is_file_name = format_suffix(path) in (*TABLE_SUFFIXES, ".txt")
    return _NAME.fullmatch(entry) is not None and not is_file_name and not path.parent.exists()


def load_from_hub(entry: str, usual_split: str = "train") -> Any:
    """A `datasets.Dataset`."""
    import datasets

    named = _NAME.fullmatch(entry)
    assert named is not None
    subset = [named["subset"]] if named["subset"] else []
    try:
        return datasets.load_dataset(named["path"], *subset, split=named["split"] or usual_split)
    except Exception as error:  # the Hub client and the library each have errors of their own
        cause = " ".join(str(error).split())[:300]
        raise InputError(
            f"{entry} is no file, and could not be loaded from the Hub ({cause}). Check the network and the name, "
            "which may be owner/name:subset@split, or download its files and name them."
        ) from error


def hub_rows(dataset: Any, name: str) -> Iterator[Row]:
    return (Row(name, number, fields) for number, fields in enumerate(dataset, start=1))
