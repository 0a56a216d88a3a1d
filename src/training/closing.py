"""What a finished run prints."""

import re
import shlex
from typing import Any

from rich.console import Console
from rich.table import Table

from ..storage.run_folder import CHECKPOINTS, RunFolder


def print_closing(result: dict[str, Any], run: RunFolder) -> None:
    console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
    table = Table("dev figure", "warm start", f"best (step {result['best_step']})", "change")
    table.columns[0].overflow = "fold"
    if result["test"]:
        table.add_column("test")
    for name, before in result["dev"]["warm_start"].items():
        after = result["dev"]["best"][name]
        test = [f"{result['test'][name]:.4f}"] if name in result["test"] else []
        style = "bold" if name == result["metric"] else None
        table.add_row(name, f"{before:.4f}", f"{after:.4f}", f"{after - before:+.4f}", *test, style=style)
    console.print(table)
    exported = re.compile(rf"{CHECKPOINTS}/(\w+\.ckpt)")
    console.print(exported.sub(lambda found: shlex.quote(str(run.checkpoints / found[1])), result["verdict"]))
    if result["shipped"]:
        console.print(f"The model is in {run.final}")
        if result["usage"]:
            console.print(f"Next: {result['usage'].replace('{model}', shlex.quote(str(run.final)))}")
    else:
        console.print(f"Next: {result.get('advice') or 'look at the curves.'}")  # format 1 stored none
    console.print(f"The report is {run.report_file}")
