"""The plots of an IRCP run."""

import numpy as np
from matplotlib.figure import Figure

from ..conversations.messages import Messages
from ..conversations.tree import breadth_first, depths_of
from ..storage.run_folder import RunFolder
from .page import BLUE, GREY, Section, panels

_AXES = ("x: depth", "y: branching", "z: consistency", "t: time")

_MESSAGES_DRAWN = 40


def plot_tree(parents: list[int], coordinates: np.ndarray) -> Figure:
    order, leaves, left = breadth_first(parents), np.zeros(len(parents) + 1), np.zeros(len(parents) + 1)
    for node in reversed(order):  # the last entry stands for the roots' parent, -1
        leaves[node] = max(leaves[node], 1)
        leaves[parents[node]] += leaves[node]
    across = np.zeros(len(parents))
    for node in order:
        left[node] = left[parents[node]]
        across[node] = left[node] + leaves[node] / 2
        left[parents[node]] += leaves[node]
    depths = np.array(depths_of(parents))
    edges = np.array([(parent, node) for node, parent in enumerate(parents) if parent >= 0], dtype=int).reshape(-1, 2).T
    figure, axes = panels(4, columns=4, size=(2.8, 3.8))
    for each, title, values in zip(axes, _AXES, coordinates.T, strict=True):
        each.plot(across[edges], depths[edges], color=GREY, linewidth=1, zorder=1)
        dots = each.scatter(
            across, depths, 70, values, vmin=min(coordinates.min(), 0), vmax=max(coordinates.max(), 1), zorder=2
        )
        each.set_title(title)
        each.invert_yaxis()
        each.set_axis_off()
    figure.colorbar(dots, ax=axes, shrink=0.7)
    return figure


def plot_fit(run: RunFolder) -> Figure:
    figure, axes = panels(2, size=(5.2, 3.6))
    for each, (stage, title) in zip(axes, {"warm_start": "Frozen encoder", "best": "Selected"}.items(), strict=True):
        details = run.details()[stage]
        each.scatter(details["labels"], details["cosines"], 6, BLUE, alpha=0.3)
        each.set(title=title, xlabel="label", ylabel="cosine")
    return figure


def conversation_sections(run: RunFolder, tree: tuple[list[int], np.ndarray] | None) -> list[Section]:
    sections = [Section("Cosine against label, on dev pairs", figure=plot_fit(run))]
    steps, retrieval = run.curve("dev/reply_retrieval")
    if retrieval:
        rows: list[list] = [["step", "reply retrieval", "of the frozen encoder's"]]
        rows += [
            [int(step), value, f"{value / retrieval[0]:.0%}" if retrieval[0] else ""]
            for step, value in zip(steps, retrieval, strict=True)
        ]
        text = (
            "The share of dev replies that are among the ten messages nearest to their parent. Step 0 is the "
            "frozen encoder."
        )
        sections.append(Section("What training cost in meaning", text, table=rows))
    if tree is not None:
        title = "A dev conversation, coloured by its coordinates"
        sections.append(Section(title, "The first message is at the top.", plot_tree(*tree)))
    return sections


def tree_to_draw(messages: Messages, conversations: list[int]) -> tuple[list[int], np.ndarray]:
    """The parents and coordinates of the one that shows most: long and branching, yet small enough to read."""

    def interest(number: int) -> tuple[bool, float]:
        size = len(messages.conversations[number].messages)
        return size <= _MESSAGES_DRAWN, size + 3 * messages.coordinates[messages.starts[number] :][:size, 1].sum()

    rows = messages.rows_of([max(conversations, key=interest)])
    parents = np.where(messages.parents[rows] < 0, -1, messages.parents[rows] - rows[0])
    return parents.tolist(), messages.coordinates[rows]
