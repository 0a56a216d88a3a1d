"""`report.html` of a run."""

from dataclasses import replace
from typing import Any

import yaml
from matplotlib.figure import Figure

from ..storage.atomic import write_text
from ..storage.run_folder import RunFolder
from .page import BLUE, GREY, ORANGE, Section, panels, render
from .privacy import public_settings, without_folders

FROM_THE_SAMPLE = "It was trained on nearkin's bundled, model-written sample, so its figures are no results."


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


def write_run_report(
    run: RunFolder, result: dict[str, Any], sections: list[Section], is_from_sample: bool = False
) -> None:
    """The page can be shared: it shows no local path, and of the config's texts only the choices."""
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
    sections = [
        replace(each, text=without_folders(each.text), table=[[*map(without_folders, row)] for row in each.table])
        for each in sections
    ]
    notices = [*([FROM_THE_SAMPLE] if is_from_sample else []), *result["warnings"]]
    notices += [f"Next: {result['advice']}"] if result["advice"] else []
    told = {"verdict": without_folders(result["verdict"]), "notices": [*map(without_folders, notices)]}
    config = yaml.safe_dump(public_settings(run.settings()), sort_keys=False, allow_unicode=True)
    title = f"nearkin run: {result['task']}"
    page = render("run.html", title=title, shipped=result["shipped"], sections=sections, config=config, **told)
    write_text(run.report_file, page)
