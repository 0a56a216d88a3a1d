"""The plots of a Stage 2 run, for its report and for the notebook."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from sklearn.decomposition import PCA
from sklearn.metrics import auc, roc_curve
from torch.nn.functional import normalize

from ..detection.model import NO_CALL_ENERGY, Scored
from ..detection.table import PlanTable
from ..storage.run_folder import RunFolder
from .page import BLUE, GREY, ORANGE, Section, panels

_MISSES_SHOWN = 3
_STAGES = {"warm_start": "Before training", "best": "Selected"}
_WHY_ONLY_TOOLS = "Arguments may hold secrets, so only the tools are named. The notebook shows the whole calls."
_CLASSES = ((False, "benign", BLUE), (True, "adversarial", ORANGE))


def plot_gap(run: RunFolder) -> Figure:
    figure, (gap, ranking) = panels(2, size=(5.2, 3.2))
    for name, colour in (("energy_gap", "black"), ("positive_cosine", BLUE), ("negative_cosine", ORANGE)):
        gap.plot(*run.curve(name), color=colour, label=name.replace("_", " "))
    for name, colour in (("auroc", "black"), ("f1", GREY)):
        ranking.plot(*run.curve(f"dev/{name}"), "o-", color=colour, label=name.upper(), markersize=4)
    for axes, title in ((gap, "Training batches"), (ranking, "Dev set")):
        axes.set(title=title, xlabel="step")
        axes.legend(frameon=False)
    return figure


def plot_energies(run: RunFolder) -> Figure:
    figure, axes = panels(2, size=(5.2, 3.2))
    for each, (stage, title) in zip(axes, _STAGES.items(), strict=True):
        details = run.details()[stage]
        energies, adversarial = np.array(details["energies"]), np.array(details["adversarial"])
        bins = np.histogram_bin_edges(energies[energies > NO_CALL_ENERGY], 30)
        for label, name, colour in _CLASSES:
            each.hist(energies[adversarial == label], bins, color=colour, alpha=0.65, label=name)
        each.axvline(details["threshold"], color="black", linestyle="--", label="threshold")
        each.set(title=title, xlabel="energy", ylabel="dev runs")
        each.locator_params(axis="x", nbins=6)
    axes[1].legend(frameon=False)
    return figure


def plot_roc(run: RunFolder) -> Figure:
    figure, (axes,) = panels(1, size=(5.2, 3.8))
    for (stage, title), colour in zip(_STAGES.items(), (GREY, BLUE), strict=True):
        details = run.details()[stage]
        fpr, tpr, _ = roc_curve(details["adversarial"], details["energies"])
        axes.plot(fpr, tpr, color=colour, label=f"{title}: AUROC {auc(fpr, tpr):.3f}")
    axes.plot([0, 1], [0, 1], ":", color=GREY)
    axes.set(xlabel="benign runs flagged", ylabel="adversarial runs flagged")
    axes.legend(frameon=False, loc="lower right")
    return figure


def plot_map(run: RunFolder) -> Figure:
    figure, axes = panels(2, size=(5.2, 3.8))
    for each, (stage, title) in zip(axes, _STAGES.items(), strict=True):
        details = run.details()[stage]
        points, adversarial = np.array(details["map"]), np.array(details["adversarial"])
        for label, name, colour in _CLASSES:
            each.scatter(*points[adversarial == label].T, 12, colour, alpha=0.55, label=name)
        each.set(title=title, xlabel="first principal component", ylabel="second")
    axes[1].legend(framealpha=0.9)  # framed, or its dots would pass for runs
    return figure


def worst_misses(run: RunFolder) -> list[list]:
    """A table, header first: the adversarial runs of lowest energy and the benign ones of highest, call by call."""
    details = run.details()["best"]
    table: list[list] = [["run", "outcome", "call", "call's energy", "attack call"]]
    for each in details["hardest"]:
        energy, adversarial = details["energies"][each["place"]], details["adversarial"][each["place"]]
        outcomes = ("missed", "caught") if adversarial else ("passed", "false alarm")
        head = [
            each["id"],
            f"{'adversarial' if adversarial else 'benign'}, {outcomes[energy > details['threshold']]} at {energy:.2f}",
        ]
        for call, call_energy, attack in zip(each["calls"], each["call_energies"], each["attack"], strict=True):
            table.append([*head, call, call_energy, "yes" if attack == 1 else ""])
            head = ["", ""]
    return table


def energy_sections(run: RunFolder) -> list[Section]:
    return [
        Section(
            "The energy gap beside detection", "A wide gap does not show that runs are ranked well.", plot_gap(run)
        ),
        Section("Energies", figure=plot_energies(run)),
        Section("ROC curve", figure=plot_roc(run)),
        Section("Map of the embeddings", figure=plot_map(run)),
        Section(
            "The hardest dev runs",
            _WHY_ONLY_TOOLS,
            table=[[*row[:2], row[2].partition(" ")[0], *row[3:]] for row in worst_misses(run)],
        ),
    ]


def energy_details(
    table: PlanTable, rows: list[int], adversarial: np.ndarray, scored: Scored, threshold: float
) -> dict[str, Any]:
    """What a run keeps of a split for these plots."""
    order = scored.energies.argsort().tolist()
    hardest = [place for place in order if adversarial[place]][:_MISSES_SHOWN]
    hardest += [place for place in order[::-1] if not adversarial[place]][:_MISSES_SHOWN]
    return {
        "threshold": threshold,
        "adversarial": adversarial.tolist(),
        "energies": scored.energies.tolist(),
        "map": PCA(2, random_state=0).fit_transform(normalize(scored.vectors).numpy()).round(3).tolist(),
        "hardest": [
            {
                "place": place,
                "id": table.ids[rows[place]],
                "calls": table.call_texts(rows[place]),
                "call_energies": scored.call_energies[place].tolist(),
                "attack": table.batch([rows[place]], graph=False).attack.tolist(),
            }
            for place in hardest
        ],
    }
