"""`nearkin compare`."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context

from ..storage.run_folder import RunFolder
from . import options
from .terminal import printable


def compare(
    context: Context,
    first: Annotated[Path, Argument(help="A run folder.")],
    second: Annotated[Path, Argument(help="A run of the same task.")],
    as_json: options.AsJson = False,
    device: options.Device = None,
) -> None:
    """The settings in which two runs differ, and the paired difference of their models, with its 95% interval.

    Both models are scored again, on the first run's data. Settings such as data.test=FILE, and --config-dir for a
    task of your own, may follow the runs.

    \b
    Example:
      nearkin compare runs/first runs/second
    """
    for run in (first, second):
        RunFolder(run).manifest()
    from ..config.comparing import compare_runs

    found = compare_runs(first, second, context.args, device)
    if as_json:
        print(json.dumps(found, ensure_ascii=False))
        return
    from rich.console import Console
    from rich.table import Table

    console = Console(markup=False, highlight=False, emoji=False)
    table = Table("setting", "first", "second")
    for column in table.columns:
        column.overflow = "fold"
    for key, values in found["settings"].items():
        table.add_row(printable(key), *("null" if value is None else printable(str(value)) for value in values))
    console.print(table if found["settings"] else "The settings are the same.")
    for split in ("dev", "test"):
        if split in found:
            console.print(
                _sentences(f"{split} {found['metric']}", found[split], found["higher_is_better"]), soft_wrap=True
            )
    console.print("The interval allows for the choice of rows, and not for the seed or the choice of checkpoint.")


def _sentences(name: str, figures: dict[str, Any], higher_is_better: bool) -> str:
    values = f"The {name} is {figures['first']:.4f} in the first run and {figures['second']:.4f} in the second"
    stated = f"{values}, a difference of {figures['difference']:+.4f}"
    if figures["leak"]:
        return (
            f"{stated}. {figures['leak']}, so there is no interval. Add data.test=FILE with rows that are new to both."
        )
    if figures["interval"] is None:
        return f"{stated}. The task gives no rows, or too few, to draw an interval from."
    low, high = figures["interval"]
    better = "second" if (low > 0) == higher_is_better else "first"
    verdict = "That may be chance." if low <= 0 <= high else f"The {better} is better."
    return f"{stated} (95% interval {low:+.4f} to {high:+.4f}). {verdict}"
