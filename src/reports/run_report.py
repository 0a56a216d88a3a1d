"""`report.html` of a run."""

from typing import Any

from matplotlib.figure import Figure

from ..storage.atomic import write_text
from ..storage.run_folder import RunFolder
from .page import BLUE, GREY, ORANGE, Section, panels, render


def figure_table(result: dict[str, Any]) -> list[list[Any]]:
    dev, test = result["dev"], result["test"]
    header = ["figure", "dev, warm start", f"dev, step {result['best_step']}", *(["test"] if test else [])]
    names = dict.fromkeys([*dev["best"], *test])
    columns = [dev["warm_start"], dev["best"], *([test] if test else [])]
    return [header, *([name, *(column.get(name, "") for column in columns)] for name in names)]


def plot_curves(run: RunFolder, result: dict[str, Any]) -> Figure:
    rows = run.metrics()
    logged = dict.fromkeys(name for row in rows for name in row if name != "step")
    names = list(dict.fromkeys(name for name in (f"dev/{result['metric']}", "loss", *logged) if name in logged))
    figure, axes = panels(len(names))
    for name, each in zip(names, axes, strict=True):
        steps, values = zip(*((row["step"], row[name]) for row in rows if name in row), strict=True)
        on_dev = name.startswith("dev/")
        each.plot(steps, values, color=BLUE, marker="o" if on_dev or len(steps) < 3 else None, markersize=4)
        if on_dev:
            each.axhline(values[0], color=GREY, linestyle="--", label="warm start")
            each.axvline(result["best_step"], color=ORANGE, linestyle=":", label="selected")
        each.set_title(name, parse_math=False, fontsize=10)
        each.set_xlabel("step")
    axes[0].legend(frameon=False)
    return figure


def write_run_report(run: RunFolder, result: dict[str, Any], sections: list[Section]) -> None:
    counts = [[what, f"{number:,}"] for what, number in result["data"]["counts"].items()]
    sections = [
        Section(
            "Figures",
            f"The run keeps the checkpoint with the best {result['metric']} on the dev set.",
            table=figure_table(result),
        ),
        Section("Curves", figure=plot_curves(run, result)),
        *sections,
        Section("Data", table=[["what", "count"], *counts]),
    ]
    config = run.config_file.read_text(encoding="utf-8")
    page = render("run.html", title=f"nearkin run: {result['task']}", result=result, sections=sections, config=config)
    write_text(run.report_file, page)
