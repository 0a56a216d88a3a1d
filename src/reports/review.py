"""The page on which a person reviews an alignment."""

from collections.abc import Sequence
from typing import TextIO

from matplotlib.figure import Figure

from ..formats.documents.document import Document
from ..formats.languages import is_right_to_left
from .page import BLUE, GREY, ORANGE, panels, render

DOUBTFUL_BELOW = 0.7
_DOCUMENTS_PLOTTED = 50


def plot_path(document: Document) -> Figure:
    links, ends = document.links or [], [(0, 0)]
    for link in links:
        ends.append(
            (link.source[-1] + 1 if link.source else ends[-1][0], link.target[-1] + 1 if link.target else ends[-1][1])
        )
    figure, (path, scores) = panels(2, size=(5.2, 3.2))
    path.plot(*zip(*ends, strict=True), color=BLUE)
    marks = {
        ("doubtful", ORANGE, "o"): [link.score < DOUBTFUL_BELOW for link in links],
        ("no translation", GREY, "x"): [not (link.source and link.target) for link in links],
    }
    for (label, colour, marker), marked in marks.items():
        points = [end for end, chosen in zip(ends[1:], marked, strict=True) if chosen]
        path.scatter([i for i, _ in points], [j for _, j in points], 20, colour, marker=marker, label=label, zorder=3)
    path.set(xlabel=f"{document.languages[0]} line", ylabel=f"{document.languages[1]} line", title="Path")
    path.legend(frameon=False)
    colours = [ORANGE if link.score < DOUBTFUL_BELOW else BLUE for link in links]
    scores.scatter([i for i, _ in ends[1:]], [link.score for link in links], 10, colours or None)
    scores.set(xlabel=f"{document.languages[0]} line", ylim=(-0.03, 1.03), title="Confidence")
    return figure


def write_review(documents: Sequence[Document], stream: TextIO) -> None:
    shown = [
        {
            "document": document,
            "plot": plot_path(document) if index < _DOCUMENTS_PLOTTED else None,
            "directions": [
                "rtl" if is_right_to_left(" ".join(side[:200])) else "ltr"
                for side in (document.source, document.target)
            ],
        }
        for index, document in enumerate(documents)
    ]
    stream.write(render("review.html", title="Alignment review", shown=shown, doubtful_below=DOUBTFUL_BELOW))
