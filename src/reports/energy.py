"""The plots of a Stage 2 run, for its report and for the notebook. Each sets the trained weights beside step 0."""

from collections import Counter
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from sklearn.metrics import auc, roc_curve

from ..storage.run_folder import RunFolder
from .energy_runs import Details, classes_of, gap_of, overlap_of, shown_weights, stages_of, worst_misses
from .page import BLUE, GREY, ORANGE, Section, legend_above, panels

_WHY_ONLY_TOOLS = "Arguments may hold secrets, so only the tools are named. The notebook shows the whole calls."
_CLASSES = {"benign": BLUE, "adversarial": ORANGE}
_MOST_DOMAINS = 8
_OVERLAP = {"color": GREY, "alpha": 0.18, "linewidth": 0, "label": "overlap"}


def plot_gap(run: RunFolder) -> Figure:
    stages, step = list(stages_of(run).values()), run.details()["shown"]["step"]
    figure, (gap, ranking, batches) = panels(3, size=(3.9, 3.3))
    gaps = dict(zip((0, step), map(gap_of, stages), strict=False)) | dict(
        zip(*run.curve("dev/energy_gap"), strict=True)
    )
    gap.plot(*zip(*sorted(gaps.items()), strict=True), "o-", color=BLUE, markersize=4)
    gap.axhline(gaps[0], color=GREY, linestyle="--", label="before training")
    gap.axhline(0, color="black", linewidth=0.5)  # or a small change would fill the panel
    gap.set(title="Dev gap of the deciding energy", ylabel="standard deviations")
    for name, colour in (("auroc", "black"), ("f1", GREY)):
        ranking.plot(*run.curve(f"dev/{name}"), "o-", color=colour, label=name.upper(), markersize=4)
    ranking.set(title="Dev detection")
    batches.plot(*run.curve("energy_gap"), color=GREY)
    batches.set(title="Training batches: decides nothing", ylabel="gap between cosines")
    for axes in (gap, ranking, batches):
        axes.axvline(step, color=ORANGE, linestyle=":", label=f"step {step}, as shown below")
        axes.set(xlabel="step")
    legend_above(figure)
    return figure


def plot_energies(run: RunFolder) -> Figure:
    stages = stages_of(run)
    figure, axes = panels(len(stages), size=(5.6, 3.3))
    for each, (title, details) in zip(axes, stages.items(), strict=True):
        classes = classes_of(details)
        bins = np.histogram_bin_edges(np.concatenate(classes), 30)
        if overlap := overlap_of(details):
            each.axvspan(*overlap, **_OVERLAP)
        for energies, (name, colour) in zip(classes, _CLASSES.items(), strict=True):
            each.hist(energies, bins, color=colour, alpha=0.65, label=name)
        _mark_threshold(each, details)
        each.set(title=f"{title}: {_gap(details)}", ylabel="dev runs")
    legend_above(figure)
    return figure


def plot_domains(run: RunFolder) -> Figure:
    stages = stages_of(run)
    domains = _domains(run) or [None]
    figure, axes = panels(len(stages), size=(5.6, 1.3 + 0.7 * len(domains)))
    for each, (title, details) in zip(axes, stages.items(), strict=True):
        jitter = np.random.default_rng(0)
        for row, domain in enumerate(domains):
            if overlap := overlap_of(details, domain):
                each.fill_betweenx([row - 0.42, row + 0.42], *overlap, **_OVERLAP)
            for energies, name, side in zip(classes_of(details, domain), _CLASSES, (-1, 1), strict=True):
                heights = row + side * jitter.uniform(0.05, 0.35, len(energies))
                each.scatter(energies, heights, 9, _CLASSES[name], alpha=0.6, linewidth=0, label=name)
        _mark_threshold(each, details)
        each.set_yticks(
            range(len(domains)), [f"{_name(own)}\n{_gap(details, own)}" for own in domains], parse_math=False
        )
        each.set(title=title, ylim=(len(domains) - 0.5, -0.5))
    legend_above(figure)
    return figure


def plot_roc(run: RunFolder) -> Figure:
    """For all dev runs, and for each domain that has both classes. The left edge stands for no false alarm."""
    stages = stages_of(run)
    first = next(iter(stages.values()))
    domains = [None, *(domain for domain in _domains(run) if all(map(len, classes_of(first, domain))))]
    figure, axes = panels(len(domains), size=(3.9, 3.3) if domains[1:] else (5.6, 3.8))
    adversarial = np.array(first["adversarial"])
    for each, domain in zip(axes, domains, strict=True):
        rows = np.array([domain in (None, own) for own in first["domains"]])
        benign, areas = (~adversarial[rows]).sum(), []
        for (title, details), colour in zip(stages.items(), (GREY, BLUE), strict=False):
            energies = np.array(details["energies"])[rows]
            false_alarms, caught, _ = roc_curve(adversarial[rows], energies)
            each.step(false_alarms.clip(0.5 / benign), caught, where="post", color=colour, label=title)
            at = [np.mean(energies[adversarial[rows] == label] > details["threshold"]) for label in (False, True)]
            each.plot(max(at[0], 0.5 / benign), at[1], "o", color=colour, label="at its threshold", clip_on=False)
            areas.append(f"{auc(false_alarms, caught):.3f}")
        each.set(xscale="log", xlim=(0.5 / benign, 1), ylim=(0, 1.02), ylabel="adversarial runs caught")
        ticks = [tick for tick in (1e-4, 1e-3, 0.01, 0.1, 1) if tick >= 0.9 / benign]
        each.set_xticks([0.5 / benign, *ticks], ["none", *(f"{100 * tick:g}%" for tick in ticks)])
        each.tick_params(axis="x", which="minor", labelbottom=False)
        each.set_xlabel(f"false alarms among {benign} benign runs")
        each.set_title(f"{_name(domain)}: AUROC {' to '.join(areas)}", parse_math=False, fontsize=11)
    legend_above(figure)
    return figure


def plot_map(run: RunFolder) -> Figure:
    stages = stages_of(run)
    figure, axes = panels(len(stages), size=(5.6, 3.8))
    for each, (title, details) in zip(axes, stages.items(), strict=True):
        points, adversarial = np.array(details["map"]), np.array(details["adversarial"])
        for label, (name, colour) in enumerate(_CLASSES.items()):
            each.scatter(*points[adversarial == label].T, 12, colour, alpha=0.55, label=name)
        each.set(title=title, xlabel="first principal component", ylabel="second")
    legend_above(figure)
    return figure


def _domains(run: RunFolder) -> list[Any]:
    """The largest, or none if there is only one."""
    counts = Counter(run.details()["warm_start"]["domains"])
    return sorted(name for name, _ in counts.most_common(_MOST_DOMAINS)) if len(counts) > 1 else []


def _name(domain: str | None) -> str:
    return "All runs" if domain is None else domain[:20] or "no domain"


def _gap(details: Details, domain: str | None = None) -> str:
    return "no gap" if np.isnan(gap := gap_of(details, domain)) else f"gap {gap:.2f}"


def _mark_threshold(axes: Any, details: Details) -> None:
    energies = np.concatenate(classes_of(details))
    lowest = energies.min() - 0.05 * np.ptp(energies)  # a threshold far below flags every run that has a call
    axes.axvline(max(details["threshold"], lowest), color="black", linestyle="--", label="threshold")
    axes.set_xlabel("energy")
    axes.locator_params(axis="x", nbins=6)


def energy_sections(run: RunFolder) -> list[Section]:
    about = "The gap is the distance between the mean energies of adversarial and benign dev runs."
    return [
        Section("The energy gap beside detection", f"{shown_weights(run)} {about}", plot_gap(run)),
        Section("Energies", figure=plot_energies(run)),
        *([Section("Energies by domain", figure=plot_domains(run))] if _domains(run) else []),
        Section("ROC curves", figure=plot_roc(run)),
        Section("Map of the embeddings", figure=plot_map(run)),
        Section(
            "The hardest dev runs",
            _WHY_ONLY_TOOLS,
            table=[[*row[:2], row[2].partition(" ")[0], *row[3:]] for row in worst_misses(run)],
        ),
    ]
