"""What callers pass to the Python classes, as the plain values that a file would have held."""

import json
import re
import reprlib
import shutil
import tempfile
import weakref
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path, PurePath
from typing import Any

from pydantic_core import to_jsonable_python

from ..errors import InputError
from .rows import parse_json

_SURROGATE = re.compile("[\ud800-\udfff]")
IN_MEMORY = "(rows in memory)"  # what a run's record says in their place


def as_json(value: Any, name: str) -> Any:
    """Generators become lists, dates become text, and an SDK's objects become their fields."""
    try:
        return parse_json(json.dumps(value, default=_jsonable))
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"{name} cannot be read as JSON ({error}). Give dictionaries, lists and text.") from error


def _jsonable(value: Any) -> Any:
    if isinstance(value, bytes):  # Bedrock's images are bytes that are no text
        return value.decode(errors="replace")
    return to_jsonable_python(value, fallback=_fields_or_items)


def _fields_or_items(value: Any) -> Any:
    """For what pydantic does not know."""
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist"):  # NumPy's arrays and numbers
        return value.tolist()
    if isinstance(value, Iterable):
        return list(value)
    if fields := {key: each for key, each in getattr(value, "__dict__", {}).items() if not key.startswith("_")}:
        return fields
    raise TypeError(f"it holds {reprlib.repr(value)}")


def as_texts(values: Any, name: str, allow_none: bool = False) -> list[Any]:
    """Any iterable of strings as a list. Half of a surrogate pair, which no tokenizer takes, becomes U+FFFD."""
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        raise InputError(f"{name} is {reprlib.repr(values)}. Give a list of texts.")
    texts = []
    for index, value in enumerate(values):
        if not isinstance(value, str) and not (allow_none and value is None):
            raise InputError(f"{name}[{index}] is {reprlib.repr(value)}, where text is needed.")
        texts.append(None if value is None else _SURROGATE.sub("\ufffd", value))
    return texts


def are_rows(value: Any, name: str) -> bool:
    """False for None, and for paths, names and gold files, alone or in a list."""
    if isinstance(value, str) and value == IN_MEMORY:
        raise InputError(f"{name} was rows in memory, which no run stores. Save them, and name that with {name}=FILE.")
    if isinstance(value, Mapping) and not _names_a_file(value):
        raise InputError(f"{name} is a mapping. Give files, or rows: a list of dicts, or one split of a DatasetDict.")
    if isinstance(value, list | tuple):
        return not all(map(_names_a_file, value))
    return isinstance(value, Iterable) and not _names_a_file(value)


def _names_a_file(entry: Any) -> bool:
    is_a_gold_file = isinstance(entry, Mapping) and ("del_cost" in entry or entry.keys() == {"path"})
    return is_a_gold_file or isinstance(entry, str | PurePath)


def rows_as_file(rows: Any, name: str, columns: Sequence[str], owner: object) -> Path:
    """A private, temporary file that goes when `owner` does. `columns` name the cells of rows that are tuples."""
    file = Path(tempfile.mkdtemp(prefix="nearkin-"), f"{name}.jsonl")
    weakref.finalize(owner, shutil.rmtree, file.parent, ignore_errors=True)
    if hasattr(rows, "iloc"):  # a DataFrame would give the names of its columns, and NaN for an empty cell
        rows = rows.astype(object).where(rows.notna(), None).to_dict("records")
    with file.open("w", encoding="utf-8", errors="replace") as stream:
        for number, row in enumerate(rows, start=1):
            fields = as_json(row, f"{name}, row {number},")
            if isinstance(fields, list) and len(fields) == len(columns):
                fields = dict(zip(columns, fields, strict=True))
            stream.write(json.dumps(fields, ensure_ascii=False) + "\n")
    return file
