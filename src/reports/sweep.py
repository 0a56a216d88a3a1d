"""A sweep's plots and its `report.html`. Each takes a `SweepResult`, and draws its first study unless told another."""

from pathlib import Path
from typing import Any
from urllib.parse import quote

from matplotlib import colormaps
from matplotlib.figure import Figure

from ..storage.atomic import write_text
from .page import BLUE, GREY, ORANGE, Link, Section, legend_above, panels, render
from .privacy import without_folders
from .sweep_tables import Study, effects_table, settings_table

_MOST_CURVES = 10
_MOST_VALUES_LISTED = 8
_ABOUT_SETTINGS = (
    "Dev is the mean over seeds of the best trained checkpoint, and it alone ranks. In brackets are 95% intervals of "
    "the paired difference. They allow for picking the best of these settings."
)
_ABOUT_EFFECTS = "Each effect is a paired dev difference, averaged over the other keys, with its own 95% interval."


def plot_sweep(rows: list[dict[str, Any]]) -> Figure:
    """Of `SweepResult.jobs`."""
    finished = [row for row in rows if row["best"] is not None]
    settings = list({row["setting"]: row for row in finished}.values())
    place = {row["setting"]: index for index, row in enumerate(settings)}
    figure, (axes,) = panels(1, size=(9, 1.6 + 0.4 * len(settings)))
    heights = [place[row["setting"]] for row in finished]
    axes.plot([row["warm_start"] for row in finished], heights, "|", color=GREY, markersize=14, label="warm start")
    axes.plot([row["best"] for row in finished], heights, "o", color=BLUE, alpha=0.7, label="selected in a job")
    if spread := [row for row in settings if row["spread"] is not None]:
        means, heights = [row["mean"] for row in spread], [place[row["setting"]] for row in spread]
        errors = [row["spread"] for row in spread]
        axes.errorbar(means, heights, xerr=errors, fmt="D", color="black", capsize=3, label="trained: mean and spread")
    axes.set_yticks(range(len(place)), [_short(name) for name in place], parse_math=False)
    axes.set(ylim=(len(place) - 0.5, -0.5), xlabel=f"dev {finished[0]['metric']}")
    figure.legend(loc="outside upper right", ncols=3, frameon=False)
    return figure


def plot_settings(sweep: Any, study: Study | None = None) -> Figure:
    """Each seed's figure, and how far each setting is behind on dev and on test."""
    study = study or sweep.studies[0]
    rows = {name: row for name, row in zip(study["names"], study["settings"], strict=True) if row["seeds"]}
    splits = {"dev": "behind", "test": "test_behind"}
    splits = {split: prefix for split, prefix in splits.items() if rows[study["against"]][split] is not None}
    splits = splits if len(rows) > 1 else {}
    figure, (seeds, *others) = panels(1 + len(splits), size=(11.5 / (1 + len(splits)), 1.5 + 0.42 * len(rows)))
    for place, (name, row) in enumerate(rows.items()):
        values = [result.trained for result in _runs_of(sweep, study, name)]
        seeds.plot(row["warm_start"], place, "|", color=GREY, markersize=16, mew=2, label="warm start")
        seeds.plot(values, [place] * len(values), "o", color=BLUE, alpha=0.55, label="a seed's best trained checkpoint")
        seeds.plot(row["dev"], place, "|", color="black", markersize=16, mew=2, label="mean")
        for axes, prefix in zip(others, splits.values(), strict=True):
            _draw_difference(axes, place, *(row[f"{prefix}_{end}"] for end in ("best", "low", "high")))
    seeds.set_yticks(range(len(rows)), [*map(_short, rows)], parse_math=False)
    seeds.set_xlabel(f"dev {study['metric']}", parse_math=False)
    for axes, split in zip(others, splits, strict=True):
        axes.axvline(0, color=GREY)
        axes.set_yticks(range(len(rows)), [""] * len(rows))
        axes.set_xlabel(f"behind the {'first' if study['against'] == study['names'][0] else 'named'}, on {split}")
    for axes in (seeds, *others):
        axes.set_ylim(len(rows) - 0.5, -0.5)
        axes.locator_params(axis="x", nbins=5)
    legend_above(figure)
    return figure


def plot_effects(sweep: Any, study: Study | None = None) -> Figure:
    """For each key, dev over its values, with a line for each choice of the other keys, and then its effects."""
    study = study or sweep.studies[0]
    rows, keys = [row for row in study["settings"] if row["seeds"]], _varied_keys(study)
    figure, axes = panels(2 * max(len(keys), 1), columns=2, size=(5.6, 3.0))
    for key, levels, effects in zip(keys, axes[::2], axes[1::2], strict=False):
        _draw_levels(levels, rows, key, [other for other in keys if other != key])
        levels.set_ylabel(f"dev {study['metric']}", parse_math=False)
        found = [row for row in study["effects"] if row["key"] == key and row["effect"] is not None]
        for place, row in enumerate(found):
            _draw_difference(effects, place, row["effect"], row["low"], row["high"])
        effects.axvline(0, color=GREY)
        effects.set_yticks(range(len(found)), [_short(row["value"]) for row in found], parse_math=False)
        effects.set(ylim=(len(found) - 0.4, -0.6), visible=bool(found))
        effects.set_xlabel(f"effect of {key}, against {_short(found[0]['against']) if found else ''}", parse_math=False)
        effects.locator_params(axis="x", nbins=6)
    return figure


def _draw_levels(axes: Any, rows: list[dict[str, Any]], key: str, others: list[str]) -> None:
    values = list(dict.fromkeys(row[key] for row in rows))
    try:
        numbers = {value: float(value) for value in sorted(values, key=float)}
    except ValueError:
        numbers = {}
    values = list(numbers) or sorted(values)
    if len(numbers) > _MOST_VALUES_LISTED:  # as a search draws them
        places, lowest = numbers, min(numbers.values())
        axes.set_xscale("log" if 0 < 20 * lowest < max(numbers.values()) else "linear")
    else:
        places = {value: place for place, value in enumerate(values)}
        axes.set_xticks(range(len(values)), [_short(value)[-20:] for value in values], parse_math=False)
    lines: dict[str, list[tuple[float, float]]] = {}
    for row in rows:
        lines.setdefault(" ".join(f"{each}={row[each]}" for each in others), []).append((places[row[key]], row["dev"]))
    is_named = 1 < len(lines) <= _MOST_VALUES_LISTED
    for name, points in sorted(lines.items()):
        axes.plot(*zip(*sorted(points), strict=True), "o-", color=None if is_named else BLUE, label=_short(name))
    if is_named:
        for text in axes.legend(fontsize=8, frameon=False, loc="center left", bbox_to_anchor=(1, 0.5)).get_texts():
            text.set_parse_math(False)
    axes.set_xlabel(key, parse_math=False)


def plot_training(sweep: Any, study: Study | None = None) -> Figure:
    """The dev metric and the loss of each run, in the colour of its setting."""
    study = study or sweep.studies[0]
    figure, axes = panels(2, size=(5.75, 4.2))
    for place, name in reversed(list(enumerate(study["names"]))):
        is_named = place < _MOST_CURVES
        style = {"color": colormaps["tab10"](place) if is_named else "#ccc", "alpha": 0.8, "linewidth": 1.2}
        for run in (result.run for result in _runs_of(sweep, study, name)):
            label = _short(name) if is_named else "the others"
            axes[0].plot(*run.curve(f"dev/{study['metric']}"), "o-", markersize=3, label=label, **style)
            axes[1].plot(*run.curve("loss"), **style)
    for each, title in zip(axes, (f"dev {study['metric']}", "training loss"), strict=True):
        each.set_xlabel("step")
        each.set_ylabel(title, parse_math=False)
    legend_above(figure, columns=3 if len(study["keys"]) < 3 else 2, reverse=True)
    return figure


def _draw_difference(axes: Any, place: int, value: float | None, low: float | None, high: float | None) -> None:
    """Orange where the interval excludes zero."""
    colour = ORANGE if low is not None and high is not None and low * high > 0 else BLUE
    if low is not None:
        axes.plot([low, high], [place, place], color=colour, linewidth=2)
    if value is not None:
        axes.plot(value, place, "o", color=colour)


def _varied_keys(study: Study) -> list[str]:
    return [key for key in study["keys"] if len({row[key] for row in study["settings"] if row["seeds"]}) > 1]


def _runs_of(sweep: Any, study: Study, setting: str) -> list[Any]:
    return [sweep.runs[job["job"]] for job in study["jobs"] if job["setting"] == setting and job["job"] in sweep.runs]


def _short(name: str) -> str:
    return " ".join(part[-40:] for part in without_folders(name).split(" "))[-90:]


def write_sweep_report(sweep: Any, file: Path) -> None:
    sections = []
    for study in sweep.studies:
        has_runs = study["against"] is not None
        sections.append(Section("Findings", points=[*map(without_folders, study["findings"])]))
        picture = plot_settings(sweep, study) if has_runs else None
        sections.append(Section("Settings", _ABOUT_SETTINGS, picture, settings_table(study)))
        if _varied_keys(study):
            sections.append(
                Section("Each key's effect", _ABOUT_EFFECTS, plot_effects(sweep, study), effects_table(study))
            )
        if has_runs:
            about = "A dev curve that still rises at its end was too short to be judged."
            sections.append(Section("Curves", about, plot_training(sweep, study)))
        sections.append(Section("Runs", table=_runs_table(sweep, study)))
    for section in sections:
        section.table = [[*map(without_folders, row)] for row in section.table]
    write_text(file, render("sweep.html", title=f"nearkin sweep: {sweep.folder.name}", sections=sections))


def _runs_table(sweep: Any, study: Study) -> list[list[Any]]:
    table: list[list[Any]] = [["job", "status", "dev, best trained", "weights", "verdict"]]
    for job in study["jobs"]:
        if result := sweep.runs.get(job["job"]):
            run = result.run
            name = (
                Link(job["job"], f"{quote(job['job'])}/{run.report_file.name}")
                if run.report_file.exists()
                else job["job"]
            )
            table.append(
                [name, job["status"], result.trained, "kept" if run.has_weights else "removed", result.verdict]
            )
        else:
            table.append([job["job"], job["status"], "", "", job["error"]])
    return table
