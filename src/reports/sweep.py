"""The ranking of a sweep's jobs: a table, `summary.csv` and a plot."""

import csv
import statistics
from typing import Any

from matplotlib.figure import Figure

from ..formats.outputs import open_output
from ..formats.tables import escape_cell
from ..storage.atomic import atomic_file
from ..storage.sweep_folder import SweepFolder
from .console import print_table
from .page import BLUE, GREY, panels, png

_RESULT_COLUMNS = ("metric", "warm_start", "best", "best_step", "shipped")


def ranked_jobs(sweep: SweepFolder) -> list[dict[str, Any]]:
    """A row for each job, best setting first. `mean` and `spread` are over the seeds of the job's setting."""
    settings: dict[str, list[dict[str, Any]]] = {}
    for job in sweep.jobs():
        setting = " ".join(f"{key}={value}" for key, value in job["overrides"].items() if key != "seed")
        settings.setdefault(setting or "defaults", []).append(job)
    ranked = []
    for setting, jobs in settings.items():
        results = [job["result"] for job in jobs if job["result"]]
        scores = [result["best"] for result in results]
        sign = -1 if results and results[0]["higher_is_better"] else 1
        shared = {
            "setting": setting,
            "mean": statistics.fmean(scores) if scores else None,
            "spread": statistics.stdev(scores) if len(scores) > 1 else None,
        }
        for job in jobs:
            if job["result"]:
                job |= {"status": "shipped" if job["result"]["shipped"] else "lost", "error": ""}
            own = {name: job["result"][name] if job["result"] else None for name in _RESULT_COLUMNS}
            row = {
                "job": job["job"],
                **job["overrides"],
                "status": job["status"],
                **own,
                **shared,
                "error": job["error"],
            }
            ranked.append(
                ((not scores, sign * (shared["mean"] or 0), setting, not job["result"], sign * (own["best"] or 0)), row)
            )
    return [{"rank": rank, **row} for rank, (_, row) in enumerate(sorted(ranked, key=lambda entry: entry[0]), start=1)]


def plot_sweep(rows: list[dict[str, Any]]) -> Figure:
    finished = [row for row in rows if row["best"] is not None]
    settings = list({row["setting"]: row for row in finished}.values())
    place = {row["setting"]: index for index, row in enumerate(settings)}
    figure, (axes,) = panels(1, size=(9, 1.6 + 0.4 * len(settings)))
    heights = [place[row["setting"]] for row in finished]
    axes.plot([row["warm_start"] for row in finished], heights, "|", color=GREY, markersize=14, label="warm start")
    axes.plot([row["best"] for row in finished], heights, "o", color=BLUE, alpha=0.7, label="best of a job")
    if spread := [row for row in settings if row["spread"] is not None]:
        means, heights = [row["mean"] for row in spread], [place[row["setting"]] for row in spread]
        errors = [row["spread"] for row in spread]
        axes.errorbar(means, heights, xerr=errors, fmt="D", color="black", capsize=3, label="mean and spread")
    axes.set_yticks(range(len(place)), [name[-70:] for name in place], parse_math=False)
    axes.set(ylim=(len(place) - 0.5, -0.5), xlabel=f"dev {finished[0]['metric']}")
    figure.legend(loc="outside upper right", ncols=3, frameon=False)
    return figure


def summarise_sweep(sweep: SweepFolder) -> None:
    rows = ranked_jobs(sweep)
    with open_output(sweep.summary_file) as stream:
        writer = csv.DictWriter(stream, dict.fromkeys(name for row in rows for name in row), lineterminator="\n")
        writer.writeheader()
        writer.writerows({k: escape_cell(v) if isinstance(v, str) else v for k, v in row.items()} for row in rows)
    if any(row["best"] is not None for row in rows):
        with atomic_file(sweep.plot_file) as partial:
            partial.write_bytes(png(plot_sweep(rows)))
    shown = ["rank", "job", "status", "warm_start", "best"]
    shown += ["mean", "spread"] if any(row["spread"] is not None for row in rows) else []
    # With a space after each comma, a line breaks between settings, and not in a number.
    print_table(shown, ([(row | {"job": row["job"].replace(",", ", ")})[key] for key in shown] for row in rows))
    print(f"The summary is {sweep.summary_file}")
