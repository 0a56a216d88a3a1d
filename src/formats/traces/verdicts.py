"""Verdicts as JSON Lines, a JSON array, CSV or TSV, written as they come."""

import csv
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain, repeat
from typing import Any, TextIO

from ..tables import escape_cell

FORMATS = ("jsonl", "json", "csv", "tsv")
COLUMNS = (
    "id",
    "energy",
    "flagged",
    "suspect_call",
    "reason",
    "warnings",
    "error",
    "source_call",
    "sentence",
    "flagged_calls",
)


@contextmanager
def verdict_writer(stream: TextIO, output_format: str) -> Iterator[Callable[[dict[str, Any]], object]]:
    if output_format == "jsonl":
        yield lambda line: stream.write(json.dumps(line, ensure_ascii=False) + "\n")
    elif output_format == "json":
        separators = chain(["\n"], repeat(",\n"))
        stream.write("[")
        yield lambda line: stream.write(next(separators) + json.dumps(line, ensure_ascii=False))
        stream.write("\n]\n")
    else:
        table = csv.DictWriter(stream, COLUMNS, dialect="excel" if output_format == "csv" else "excel-tab")
        table.writeheader()
        yield lambda line: table.writerow({column: _cell(value) for column, value in line.items()})


def _cell(value: Any) -> Any:
    value = " ".join(value) if isinstance(value, tuple) else value
    value = json.dumps(value, ensure_ascii=False) if isinstance(value, list) else value
    return escape_cell(value) if isinstance(value, str) else value
