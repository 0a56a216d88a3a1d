"""Notices and progress on standard error, without the libraries' chatter."""

import io
import json
import logging
import os
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from time import monotonic
from typing import Any, TextIO, cast

from ..formats.outputs import open_output
from ..formats.text import printable
from ..training.signals import is_main_process

log = logging.getLogger("nearkin")

_SECONDS_TO_FIRST_LINE, _MOST_SECONDS_A_LINE = 5, 60
_QUIET = {"TRANSFORMERS_VERBOSITY": "error", "HF_HUB_VERBOSITY": "error", "DATASETS_VERBOSITY": "error"}


class _Spelling(io.TextIOBase):
    def __init__(self, terminal: TextIO) -> None:
        self._terminal = terminal

    def write(self, text: str) -> int:
        self._terminal.write(printable(text))
        return len(text)

    def flush(self) -> None:
        self._terminal.flush()


@contextmanager
def open_results(path: Path | None) -> Iterator[TextIO]:
    """Where a command writes users' text. A file or a pipe gets it as it is, and a terminal gets it `printable`."""
    with open_output(path) as stream:
        yield cast(TextIO, _Spelling(stream)) if stream.isatty() else stream


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = {logging.WARNING: "Warning: ", logging.ERROR: "Error: "}.get(record.levelno, "")
        # Looked up each time, since a progress bar swaps the stream to print above itself.
        print(prefix + printable(record.getMessage()), file=sys.stderr, flush=True)


def set_up_terminal() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    if not sys.warnoptions:  # PYTHONWARNINGS=default brings the libraries' warnings back
        warnings.simplefilter("ignore")
        for name, value in _QUIET.items():
            os.environ.setdefault(name, value)
        for library in ("sentence_transformers", "matplotlib", "pdfminer", "torch"):
            logging.getLogger(library).setLevel(logging.ERROR)
    if not sys.stderr.isatty():
        os.environ.setdefault("HF_DATASETS_DISABLE_PROGRESS_BARS", "1")
    log.handlers, log.propagate = [_Notices()], False
    log.setLevel(logging.INFO if is_main_process() else logging.ERROR)


@contextmanager
def progress(description: str, total: int | None) -> Iterator[Callable[[float], None]]:
    """A bar on a terminal. A job's log gets a line now and then."""
    if not sys.stderr.isatty():
        yield _ProgressLines(description, total).advance
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(description, total=total)
        yield lambda count: bar.advance(task, count)


class _ProgressLines:
    def __init__(self, description: str, total: int | None) -> None:
        self._description, self._total, self._done = description, total, 0.0
        self._began, self._due = monotonic(), float(_SECONDS_TO_FIRST_LINE)

    def advance(self, count: float) -> None:
        self._done += count
        if self._total and self._done and (spent := monotonic() - self._began) >= self._due:
            self._due, share = spent + min(spent, _MOST_SECONDS_A_LINE), min(self._done / self._total, 1)
            left = timedelta(seconds=round(spent / share - spent))
            log.info("%s: %d%%, about %s left", self._description, 100 * share, left)


def print_figures(as_json: bool, figures: dict[str, Any], columns: dict[str, dict[str, Any]]) -> None:
    if as_json:
        print(json.dumps(figures, ensure_ascii=False))
        return
    from ..reports.console import print_table

    names = dict.fromkeys(name for column in columns.values() for name in column)
    rows = ([name, *(column.get(name) for column in columns.values())] for name in names)
    print_table(["figure", *map(printable, columns)], rows)
