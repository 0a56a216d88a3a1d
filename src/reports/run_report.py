"""`report.html` of a run."""

from dataclasses import replace
from typing import Any

import yaml
from matplotlib.figure import Figure

from ..storage.atomic import write_text
from ..storage.run_folder import RunFolder
from .console import gain_on_test
from .page import BLUE, GREY, ORANGE, Section, legend_above, panels, render
from .privacy import public_settings, without_folders

FROM_THE_SAMPLE = "It was trained on nearkin's bundled, model-written sample, so its figures are no results."


def figure_table(result: dict[str, Any]) -> list[list[Any]]:
    step = f"step {result['best_step']}"
    columns = {"dev, warm start": result["dev"]["warm_start"], f"dev, {step}": result["dev"]["best"]}
    columns |= (
        {"test, warm start": result["warm_start_test"], f"test, {step}": result["test"]} if result["test"] else {}
    )
    names = dict.fromkeys([*result["dev"]["best"], *result["test"]])
    return [["figure", *columns], *([name, *(column.get(name, "") for column in columns.values())] for name in names)]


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
    legend_above(figure)
    return figure


def write_run_report(run: RunFolder, result: dict[str, Any], sections: list[Section]) -> None:
    """The page can be shared: it shows no local path, and of the config's texts only the choices."""
    counts = [[what, f"{number:,}"] for what, number in result["data"]["counts"].items()]
    sections = [
        Section(
            "Figures",
            f"The run keeps the checkpoint with the best {result['metric']} on the dev set. {gain_on_test(result)}",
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
    notices = [*([FROM_THE_SAMPLE] if result["data"]["is_sample"] else []), *result["warnings"]]
    notices += [f"Next: {result['advice']}"] if result["advice"] else []
    told = {"verdict": without_folders(result["verdict"]), "notices": [*map(without_folders, notices)]}
    config = yaml.safe_dump(public_settings(run.settings()), sort_keys=False, allow_unicode=True)
    title = f"nearkin run: {result['task']}"
    page = render("run.html", title=title, shipped=result["shipped"], sections=sections, config=config, **told)
    write_text(run.report_file, page)
