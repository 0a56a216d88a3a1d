"""A sweep's tables for the terminal and for its page. Each study is one of `SweepResult.studies`."""

from typing import Any

from ..formats.text import printable
from .console import print_table

Study = dict[str, Any]


def settings_table(study: Study) -> list[list[Any]]:
    """Header first."""
    rows = study["settings"]
    has_test = any(row["test"] is not None for row in rows)
    behind = "behind" if study["against"] in study["names"][:1] else "behind the named"
    keys = study["keys"]
    table = [[*keys, "shipped", "warm start", "dev", behind, *(["test", f"test {behind}"] if has_test else [])]]
    for name, row in zip(study["names"], rows, strict=True):
        lost = "".join(f", {row[status]} {status}" for status in ("failed", "refused", "unfinished") if row[status])
        dev, test = (
            ""
            if name == study["against"]
            else _difference(*(row[f"{prefix}_{end}"] for end in ("best", "low", "high")))
            for prefix in ("behind", "test_behind")
        )
        cells = [*map(row.get, keys), f"{row['shipped']} of {row['seeds']}{lost}", row["warm_start"], row["dev"], dev]
        table.append(["" if cell is None else cell for cell in cells + [row["test"], test] * has_test])
    return table


def effects_table(study: Study) -> list[list[Any]]:
    """Header first. Empty if no two settings differ in one key alone."""
    rows = [
        [row["key"], row["value"], row["against"], _difference(row["effect"], row["low"], row["high"])]
        for row in study["effects"]
        if row["effect"] is not None
    ]
    return [["key", "value", "against", f"effect on dev {study['metric']}"], *rows] if rows else []


def _difference(value: float | None, low: float | None, high: float | None) -> str:
    interval = "" if low is None else f" ({low:+.4f} to {high:+.4f})"
    return "" if value is None else f"{value:+.4f}{interval}"


def print_sweep(sweep: Any) -> None:
    for study in sweep.studies:
        for header, *rows in filter(None, (settings_table(study), effects_table(study))):
            print_table(header, ([printable(cell) if isinstance(cell, str) else cell for cell in row] for row in rows))
        print(*map(printable, study["findings"]), sep="\n")
